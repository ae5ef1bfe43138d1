//! Partition tables to mutate. A GPT's checksums would stop every mutant, so they are put right afterwards.

use uuid::uuid;

pub const IMAGE_BYTES: u64 = 8 << 20;

pub fn samples() -> [Vec<u8>; 2] {
    let put = |bytes: &mut Vec<u8>, at: usize, value: &[u8]| bytes[at..][..value.len()].copy_from_slice(value);
    let mut mbr = vec![0; 512];
    put(&mut mbr, 446, &[0x80, 0, 0, 0, 0x83, 0, 0, 0, 0, 8, 0, 0, 0, 8, 0, 0]);
    put(&mut mbr, 462, &[0, 0, 0, 0, 0x05, 0, 0, 0, 0, 16, 0, 0, 0, 8, 0, 0]);
    put(&mut mbr, 510, &[0x55, 0xaa]);

    let mut gpt = vec![0; 1536];
    put(&mut gpt, 446, &[0, 0, 0, 0, 0xee, 0, 0, 0, 1, 0, 0, 0, 0xff, 0x3f, 0, 0]);
    put(&mut gpt, 510, b"\x55\xaaEFI PART\0\0\x01\0\x5c");
    for (at, number) in [(536, 1_u64), (544, 16_383), (552, 34), (560, 16_350), (584, 2), (592, 4 | 128 << 32)] {
        put(&mut gpt, at, &number.to_le_bytes());
    }
    put(&mut gpt, 568, &uuid!("00000000-0000-4000-a000-000000000001").to_bytes_le());
    for (at, first, name) in [(1024, 2048_u64, b"b\0o\0o\0t"), (1152, 4096, b"r\0o\0o\0t")] {
        put(&mut gpt, at, &[1; 32]);
        put(&mut gpt, at + 32, &[first.to_le_bytes(), (first + 2047).to_le_bytes()].concat());
        put(&mut gpt, at + 56, name);
    }
    [gpt, mbr]
}

/// The first MiB of an image that starts with `input`.
pub fn head(input: &[u8]) -> Vec<u8> {
    let mut head = vec![0; 1 << 20];
    head[..input.len()].copy_from_slice(input);
    let number = |at: usize| u32::from_le_bytes(*head[at..].first_chunk().unwrap()) as usize;
    let (start, length) = (number(584) * 512, number(592) * number(596));
    if let Some(array) = head.get(start..).and_then(|rest| rest.get(..length)) {
        let sum = crc(array);
        head[600..604].copy_from_slice(&sum);
    }
    head[528..532].fill(0);
    let sum = crc(&head[512..604]);
    head[528..532].copy_from_slice(&sum);
    head
}

fn crc(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}
