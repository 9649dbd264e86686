// Command flux-apply times Flux's apply engine, set up as kustomize-controller sets it up by default.
//
// It reads one path of a multi-document YAML file per line on stdin, applies that file's objects
// to the cluster in $KUBECONFIG, and prints {"seconds": float, "changed": int} for each.
//
// The time covers reading, parsing, normalising and applying. The rest of a Flux reconcile (fetching
// the source, the kustomize build, status updates, pruning) is left out, so it is a lower bound.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/clusterreader"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/engine"
	fluxclient "github.com/fluxcd/pkg/runtime/client"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// kustomize-controller's identity, and the defaults of its flags.
const (
	fieldManager = "kustomize-controller"
	group        = "kustomize.toolkit.fluxcd.io"
	concurrency  = 4   // --concurrent-ssa
	qps          = 50  // --kube-api-qps
	burst        = 300 // --kube-api-burst
)

// The Kustomization that the owner labels name. It need not exist.
const (
	ownerName      = "bench"
	ownerNamespace = "flux-system"
)

type result struct {
	Seconds float64 `json:"seconds"`
	// Changed counts the objects created or configured.
	Changed int `json:"changed"`
}

func main() {
	log.SetLogger(klog.Background())
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "flux-apply:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	manager, err := newManager()
	if err != nil {
		return err
	}
	out := json.NewEncoder(os.Stdout)
	paths := bufio.NewScanner(os.Stdin)
	for paths.Scan() {
		path := paths.Text()
		if path == "" {
			continue
		}
		start := time.Now()
		changed, err := apply(ctx, manager, path)
		if err != nil {
			return fmt.Errorf("cannot apply %s: %w", path, err)
		}
		if err := out.Encode(result{Seconds: time.Since(start).Seconds(), Changed: changed}); err != nil {
			return err
		}
	}
	return paths.Err()
}

func newManager() (*ssa.ResourceManager, error) {
	// Flux's loader would fall back to the pod's account or ~/.kube/config, which may be a real cluster.
	if os.Getenv("KUBECONFIG") == "" {
		return nil, errors.New("KUBECONFIG is not set; point it at a throwaway cluster")
	}
	// The limits hold only where the API server lacks priority and fairness; otherwise there are none.
	config := fluxclient.GetConfigOrDie(fluxclient.Options{QPS: qps, Burst: burst})
	mapper, err := fluxclient.NewDynamicRESTMapper(config)
	if err != nil {
		return nil, fmt.Errorf("cannot set up API discovery: %w", err)
	}
	// The controller's client has a cache, but reads of unstructured objects bypass it.
	kube, err := client.New(config, client.Options{Mapper: mapper})
	if err != nil {
		return nil, fmt.Errorf("cannot create the API client: %w", err)
	}
	poller := polling.NewStatusPoller(kube, mapper, polling.Options{
		ClusterReaderFactory: engine.ClusterReaderFactoryFunc(clusterreader.NewDirectClusterReader),
	})
	manager := ssa.NewResourceManager(kube, poller, ssa.Owner{Field: fieldManager, Group: group})
	manager.SetConcurrency(concurrency)
	return manager, nil
}

// apply applies the objects in one file and returns how many it changed.
func apply(ctx context.Context, manager *ssa.ResourceManager, path string) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	objects, err := ssautils.ReadObjects(file)
	if err != nil {
		return 0, err
	}
	manager.SetOwnerLabels(objects, ownerName, ownerNamespace)
	if err := normalize.UnstructuredList(objects); err != nil {
		return 0, err
	}
	changes, err := manager.ApplyAllStaged(ctx, objects, applyOptions())
	if err != nil {
		return 0, err
	}
	changed := 0
	for _, entry := range changes.Entries {
		if entry.Action == ssa.CreatedAction || entry.Action == ssa.ConfiguredAction {
			changed++
		}
	}
	return changed, nil
}

// applyOptions honours Flux's per-object annotations and takes over fields that kubectl set.
func applyOptions() ssa.ApplyOptions {
	options := ssa.DefaultApplyOptions()
	options.ExclusionSelector = map[string]string{group + "/reconcile": "disabled", group + "/ssa": "Ignore"}
	options.IfNotPresentSelector = map[string]string{group + "/ssa": "IfNotPresent"}
	options.ForceSelector = map[string]string{group + "/force": "enabled"}

	cleanup := &options.Cleanup
	cleanup.Exclusions = map[string]string{group + "/ssa": "Merge"}
	cleanup.Annotations = []string{corev1.LastAppliedConfigAnnotation, group + "/checksum", "fluxcd.io/sync-checksum"}
	cleanup.Labels = []string{"fluxcd.io/sync-gc-mark"}
	cleanup.FieldManagers = []ssa.FieldManager{{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply}}
	for _, name := range []string{"kubectl", "before-first-apply", fieldManager} {
		cleanup.FieldManagers = append(cleanup.FieldManagers,
			ssa.FieldManager{Name: name, OperationType: metav1.ManagedFieldsOperationUpdate})
	}
	return options
}
