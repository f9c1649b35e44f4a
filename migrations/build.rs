fn main() {
    // The migrations are embedded, and the compiler cannot see a file that was added.
    println!("cargo:rerun-if-changed=sqlite");
    println!("cargo:rerun-if-changed=postgres");
}
