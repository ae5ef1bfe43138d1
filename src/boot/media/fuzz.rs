#[test]
fn ranges() {
    crate::fuzz::text(&["bytes=10-19", "bytes=90-", "Bytes= -30"], |header| {
        let range = super::asked_range(header, 100)?;
        assert!(range.end <= 100);
        if !range.is_empty() {
            assert_eq!(super::asked_range(&format!("bytes={}-{}", range.start, range.end - 1), 100), Some(range));
        }
        Some(())
    });
}
