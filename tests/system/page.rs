//! The page, in a real browser.

mod flow;
mod graph;
mod outages;
mod refusals;

use serde_json::json;

use crate::browser::Browser;
use crate::harness::world::{World, collector, gateway, manifest};
use crate::harness::{assert_mentions, eventually, kube, project};

/// Has the page update now, as it does when the network is back, so that a test need not wait for its timer.
const UPDATE: &str = "dispatchEvent(new Event('online'))";

/// As [`Browser::await_text`], for what an update brings.
#[track_caller]
fn await_update(browser: &mut Browser, words: &str) {
    eventually(&format!("an update shows {words}"), || {
        browser.evaluate("window.asOf = document.querySelector('#as-of').outerHTML");
        browser.evaluate(UPDATE);
        browser.await_that("document.querySelector('#as-of').outerHTML != asOf");
        browser.text().contains(words)
    });
}

/// On a phone nothing may stick out, and no name may take more lines than it has parts.
#[track_caller]
pub fn assert_fits_a_phone(browser: &mut Browser, picture: &str) {
    browser.resize(390, 844);
    browser.screenshot(picture);
    let overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
    assert_eq!(browser.evaluate(overflow), 0);
    let scraps = "[...document.querySelectorAll('td > a, h3 > a')]
        .filter(it => new Set([...it.getClientRects()].map(line => line.top)).size > it.text.split('/').length)
        .map(it => it.text)";
    assert_eq!(browser.evaluate(scraps), json!([]));
    browser.resize(1100, 800);
}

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
    browser.open(&daemon.url);
    browser.tab_to(".skip");

    let scraper = std::fs::read_to_string(project("examples/scraper.yaml")).unwrap();
    world.write(
        "scraper.yaml",
        scraper.replace("[prometheus]", "[prometheus], exporters: [otlp_grcp]"),
    );
    world
        .repo
        .commit("Send the scraper's metrics to the gateway");
    browser.click("button.main");
    browser.await_text("did you mean otlp_grpc?");
    browser.await_that("document.title.startsWith('⚠ 1 needs attention')");

    let listed = "[...document.querySelectorAll('#units a')].map(it => it.text).join()";
    // Only the scraper's error has that word.
    for (words, found) in [
        ("exporter", "observability/scraper"),
        ("kubelet", "observability/agent"),
    ] {
        browser.evaluate("document.activeElement.blur()");
        browser.press("/");
        browser.call("Input.insertText", json!({"text": words}));
        browser.await_that(&format!("{listed} == {found:?}"));
    }
    assert_eq!(browser.evaluate("location.search"), "?q=kubelet");
    browser.tab_to("#units a");
    browser.press("Enter");
    browser.await_text("get nodes/stats cluster-wide");
    assert_fits_a_phone(&mut browser, "agent-phone");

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
    browser.await_text("A prune is held");
    browser.open(&daemon.url);
    for shown in [
        format!("Say {MARKUP}"),
        format!("unknown field spec.{MARKUP}"),
        format!("Role/{}/{MARKUP}", world.ns),
    ] {
        browser.await_text(&shown);
    }
    let injected = browser.evaluate("document.querySelectorAll('img, #page script').length");
    assert_eq!(injected, 0);
    let loaded =
        "performance.getEntriesByType('resource').filter(it => it.name != location.href).length";
    assert_eq!(browser.evaluate(loaded), 0);
    browser.click(".banner summary");
    browser.screenshot("held");
    assert_fits_a_phone(&mut browser, "held-phone");
    browser.click(".banner button");
    browser.await_text("35 deleted");
    assert!(!world.has("Deployment", "c0-collector"));

    // A later sync that changes nothing leaves the change on show. This one is pressed with no script.
    browser.call(
        "Emulation.setScriptExecutionDisabled",
        json!({"value": true}),
    );
    let filtered = format!("{}/?q=agent", daemon.url);
    browser.open(&filtered);
    browser.click("button.main");
    browser.await_text("s: 2 unit(s) failed");
    assert_eq!(browser.evaluate("location.href"), filtered);
    assert_eq!(browser.evaluate("document.documentElement.className"), "");
    assert_mentions(browser.text(), &["35 deleted", &format!("{}/c0", world.ns)]);
}
