#[test]
fn sizes() {
    crate::fuzz::text(&["50Gi", "2 MiB", "3t", "7"], |input| {
        let bytes = super::size(input).ok()?;
        let number: u64 = input.trim_end_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        assert!(bytes >= number && bytes.is_multiple_of(number), "{bytes}");
        Some(())
    });
}
