//! The page, in a real browser.

use serde_json::json;

use crate::browser::Browser;
use crate::harness::world::{World, collector, gateway, manifest};
use crate::harness::{kube, project};

#[test]
fn the_page_syncs_filters_and_confirms_by_mouse_and_keyboard_and_shows_text_as_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let mut world = World::new();
    world.set("instance", "production");
    world.repo.copy_from(&project("examples"));
    world.commit();
    let (_server, url) = world.repo.serve();
    let daemon = world.set("repo", url).start();
    let mut browser = Browser::start();
    daemon.sync();
    for (kind, name) in [
        ("Deployment", "gateway-collector"),
        ("DaemonSet", "agent-collector"),
    ] {
        let workload = kube::path(kind, "observability", name);
        world.admin.mark_available(&workload);
    }
    browser.call("Page.navigate", json!({"url": daemon.url}));
    browser.await_text("observability/gateway");

    let scraper = std::fs::read_to_string(project("examples/scraper.yaml")).unwrap();
    world.write(
        "scraper.yaml",
        scraper.replace("exporters: [otlp_grpc]", "exporters: [otlp_grcp]"),
    );
    world
        .repo
        .commit("Send the scraper's metrics to the gateway");
    browser.click("button.main");
    browser.await_text("did you mean `otlp_grpc`?");
    let mut backgrounds = Vec::new();
    for scheme in ["dark", "light"] {
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        backgrounds.push(browser.evaluate("getComputedStyle(document.body).backgroundColor"));
        browser.screenshot(scheme);
    }
    assert_ne!(backgrounds[0], backgrounds[1]);

    browser.tab_to("input[name=q]");
    browser.call("Input.insertText", json!({"text": "kubelet"}));
    browser.press("Enter");
    crate::harness::eventually("one unit is left", || {
        browser.evaluate("document.querySelectorAll('#units a').length") == 1
    });
    browser.tab_to("#units a");
    browser.press("Enter");
    browser.await_text("get nodes/stats cluster-wide");
    browser.screenshot("unit");

    for index in 0..5 {
        world.write(&format!("many/{index}.yaml"), gateway(&format!("c{index}")));
    }
    world.commit();
    daemon.try_sync();
    std::fs::remove_dir_all(world.repo.root.join("many")).unwrap();
    world.write("<b>.yaml", collector("a", json!({MARKUP: 1})));
    world.write("role.yaml", manifest("Role", MARKUP, json!({})));
    world.repo.commit(&format!("Say {MARKUP}"));
    browser.tab_to("button.main");
    browser.press("Enter");
    for shown in [
        format!("Say {MARKUP}"),
        format!("unknown field `spec.{MARKUP}`"),
        format!("Role/{}/{MARKUP}", world.ns),
        "A prune is held".to_owned(),
    ] {
        browser.await_text(&shown);
    }
    let injected = browser.evaluate("document.querySelectorAll('img, script').length");
    assert_eq!(injected, 0);
    let loaded = browser.evaluate("performance.getEntriesByType('resource').length");
    assert_eq!(loaded, 0);
    browser.screenshot("held");
    browser.click(".notice button");
    browser.await_text("35 deleted");
    assert!(!world.has("Deployment", "c0-collector"));
}
