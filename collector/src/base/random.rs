//! Unguessable bytes.

pub fn bytes<const COUNT: usize>() -> [u8; COUNT] {
    let mut bytes = [0; COUNT];
    fill(&mut bytes);
    bytes
}

pub fn fill(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the operating system supplies randomness");
}
