//go:build !core

package main

import (
	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension"
	"github.com/open-telemetry/opentelemetry-collector-contrib/receiver/kubeletstatsreceiver"
	"github.com/open-telemetry/opentelemetry-collector-contrib/receiver/prometheusreceiver"
)

func init() {
	extensions = append(extensions, healthcheckextension.NewFactory())
	receivers = append(receivers, kubeletstatsreceiver.NewFactory(), prometheusreceiver.NewFactory())
}
