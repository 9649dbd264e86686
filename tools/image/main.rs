//! Builds the OCI image, with no container daemon and no base image: `cargo run --example image -- --help`.

#[path = "../../tests/harness/mod.rs"]
mod harness;

mod architecture;
mod contents;
mod kustomize;
mod layer;
mod layout;
mod program;
mod sbom;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use self::architecture::Architecture;
use self::contents::Data;
use self::harness::{project, tools};
use self::layout::Layout;

/// Builds otelsync's image from static programs, and pushes it if asked to
#[derive(Parser)]
struct Flags {
    /// Such as registry.example.com/otelsync:1.0. Credentials are those of `docker login` or `crane auth login`
    #[arg(long, value_name = "IMAGE")]
    push: Option<String>,
    #[arg(long, value_delimiter = ',', default_value = "amd64,arm64")]
    arch: Vec<Architecture>,
    /// Gets the OCI layout, and each architecture's program and SBOM [default: target/dist]
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    let output = flags.output.unwrap_or_else(|| project("target/dist"));
    let data = Data::install();
    let programs = program::build(&flags.arch);
    let mut layout = Layout::create(output.join("oci"));
    for program in programs {
        let architecture = program.architecture;
        let kustomize = kustomize::build(architecture);
        let sbom = sbom::of(&program, &kustomize, &data);
        let layers = contents::layers(&program, &kustomize, &data, &sbom);
        let bytes = layout.add_image(architecture, contents::config(), &layers);
        println!(
            "linux/{architecture}: {:.1} MB compressed",
            bytes as f64 / 1e6
        );
        let name = format!("otelsync-linux-{architecture}");
        fs::copy(&program.file, output.join(&name)).unwrap();
        fs::write(output.join(name + ".cdx.json"), sbom).unwrap();
    }
    let folder = layout.finish();
    println!("The OCI layout is {}", folder.display());
    let Some(image) = flags.push else {
        return ExitCode::SUCCESS;
    };
    let mut push = tools::command("crane");
    if push
        .arg("push")
        .arg(folder)
        .arg(image)
        .status()
        .unwrap()
        .success()
    {
        return ExitCode::SUCCESS;
    }
    eprintln!(
        "The push has failed. If it was refused, log in with `docker login`, or `{} auth login`.",
        tools::find("crane").display()
    );
    ExitCode::FAILURE
}
