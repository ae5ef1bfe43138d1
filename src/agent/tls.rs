//! Random numbers, from the TLS library.

pub fn random<const N: usize>() -> Option<[u8; N]> {
    let mut bytes = [0; N];
    crate::crypto_provider().secure_random.fill(&mut bytes).ok().map(|()| bytes)
}
