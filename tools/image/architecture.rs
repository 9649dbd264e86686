//! The processors that the image is for, and what each tool calls them.

use std::fmt;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Architecture {
    Amd64,
    Arm64,
}

impl Architecture {
    fn processor(self) -> &'static str {
        match self {
            Self::Amd64 => "x86_64",
            Self::Arm64 => "aarch64",
        }
    }

    pub fn rust_target(self) -> String {
        format!("{}-unknown-linux-musl", self.processor())
    }

    pub fn zig_flags(self) -> &'static str {
        match self {
            // OpenSSL has functions for AVX-512, which it calls only where the processor has that. The flag lets them compile.
            Self::Amd64 => "--target=x86_64-linux-musl -Xclang -target-feature -Xclang +evex512",
            Self::Arm64 => "--target=aarch64-linux-musl",
        }
    }
}

/// As Go and OCI write it.
impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        })
    }
}
