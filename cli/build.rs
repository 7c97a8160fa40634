//! Links the program at a fixed address on Linux.
//!
//! A position-independent one has its tables of pointers rewritten as it loads, so each of the nine
//! processes would hold a copy of its own: 14 MB in all. The heap, the stacks and the shared
//! libraries are still placed at random.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_static = target("FEATURE").split(',').any(|feature| feature == "crt-static");
    if target("OS") == "linux" && target("ENV") == "gnu" && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
