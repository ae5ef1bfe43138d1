//! Finds an image's digest in a sums file. A PGP signature around the lines is skipped, not verified.

use percent_encoding::percent_decode_str;
use url::Url;

use super::{
    digest::{Algorithm, Digest},
    error::line,
};
use crate::protocol::Size;

pub const MAX_BYTES: usize = 4 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("is larger than {}; image.checksum must not name the image itself", Size(MAX_BYTES as u64))]
    TooLarge,
    #[error("holds no md5, sha256 or sha512 digest")]
    NoDigests,
    #[error("has no line for {0}")]
    NoLine(String),
    #[error("has no {1} digest for {0}; correct or remove image.checksumType")]
    OtherAlgorithm(String, Algorithm),
    #[error("has lines for {0} that disagree; put the right digest in image.checksum")]
    Conflict(String),
}

struct Line<'a> {
    digest: Digest,
    name: Option<&'a str>,
}

/// Takes the strongest digest unless told which.
pub fn find(file: &[u8], image: &Url, algorithm: Option<Algorithm>) -> Result<Digest, Fault> {
    let text = decode(file);
    let lines: Vec<Line<'_>> = text.split(['\n', '\r']).filter_map(parse_line).collect();
    if lines.is_empty() {
        return Err(Fault::NoDigests);
    }
    let path: Vec<&str> = image.path().split('/').collect();
    let name = || line(&percent_decode_str(path.last().unwrap_or(&"")).decode_utf8_lossy());
    let names_nothing = lines.iter().all(|line| line.name.is_none());
    let mut matches: Vec<(usize, Digest)> = lines
        .into_iter()
        .filter_map(|line| Some((if names_nothing { 0 } else { closeness(line.name?, &path)? }, line.digest)))
        .collect();
    let closest = matches.iter().map(|(closeness, _)| *closeness).max().ok_or_else(|| Fault::NoLine(name()))?;
    matches.retain(|(closeness, _)| *closeness == closest);
    let strongest = matches.iter().map(|(_, digest)| digest.algorithm()).fold(Algorithm::Md5, Ord::max);
    let algorithm = algorithm.unwrap_or(strongest);
    let mut digests = matches.into_iter().map(|(_, digest)| digest).filter(|digest| digest.algorithm() == algorithm);
    let first = digests.next().ok_or_else(|| Fault::OtherAlgorithm(name(), algorithm))?;
    if digests.all(|other| other == first) { Ok(first) } else { Err(Fault::Conflict(name())) }
}

/// A comment in some other encoding does not spoil the sums.
fn decode(file: &[u8]) -> String {
    crate::text::decode(file).unwrap_or_else(|| String::from_utf8_lossy(file).trim_start_matches('\u{feff}').to_owned())
}

fn parse_line(text: &str) -> Option<Line<'_>> {
    // PGP may put "- " before any line, and sha256sum puts a backslash before one whose name it escaped.
    let text = text.strip_prefix("- ").unwrap_or(text).trim().trim_start_matches('\\');
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let (digest, name) = match Digest::parse(first) {
        Some(digest) => (digest, rest.trim_start().trim_start_matches('*')),
        None => parse_tagged(text)?,
    };
    Some(Line { digest, name: Some(name).filter(|name| !matches!(*name, "" | "-")) })
}

/// `SHA256 (name) = digest`, as BSD and OpenSSL write it. Other algorithms have digests of the same lengths.
fn parse_tagged(text: &str) -> Option<(Digest, &str)> {
    let (tag, rest) = text.split_once('(')?;
    let (name, digits) = rest.rsplit_once('=')?;
    let digest = Digest::parse(digits.trim())?;
    let tag = tag.trim().to_ascii_lowercase().replace("sha2-", "sha").replace('-', "");
    (tag == digest.algorithm().to_string()).then_some((digest, name.trim_end().strip_suffix(')')?))
}

/// `None` for another file's name. Otherwise the number of segments, if the URL's path ends with them all, or zero:
/// that tells `amd64/disk.img` from `arm64/disk.img`, yet accepts the directory of a build machine.
fn closeness(name: &str, path: &[&str]) -> Option<usize> {
    let segments = name.rsplit(['/', '\\']).filter(|segment| !matches!(*segment, "" | "."));
    let same = |(listed, in_url): &(&str, &&str)| {
        listed == *in_url || percent_decode_str(listed).eq(percent_decode_str(in_url)) || {
            percent_decode_str(in_url).eq(listed.bytes())
        }
    };
    let shared = segments.clone().zip(path.iter().rev()).take_while(same).count();
    (shared > 0).then(|| if shared == segments.count() { shared } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `<a>` and `<b>` stand for two sha256 digests, `<A>` for the first in upper case, `<m>` for an md5 and `<l>`
    /// for a sha512.
    fn expand(text: &str) -> String {
        [("<a>", "a", 64), ("<A>", "A", 64), ("<b>", "b", 64), ("<m>", "c", 32), ("<l>", "d", 128)]
            .iter()
            .fold(text.to_owned(), |text, (mark, digit, length)| text.replace(mark, &digit.repeat(*length)))
    }

    fn look_up(text: &str, path: &str, algorithm: Option<Algorithm>) -> Result<String, Fault> {
        let url = Url::parse(&format!("http://files.test/{path}")).unwrap();
        find(expand(text).as_bytes(), &url, algorithm).map(|digest| digest.to_string())
    }

    #[test]
    fn the_line_is_found_however_it_is_written() {
        for text in [
            "<a>",
            "<a>  -\n",
            "\u{feff}<A>\r\n",
            "<b>  other.img\n<a>  disk.img\n<b>  disk.img.xz\n<b>  old-disk.img",
            "\u{feff}<A> *disk.img\r\n<b> *other.img\r\n",
            "<a>\tdisk.img \n",
            "<a>  ./build/out/disk.img",
            "<a> *C:\\images\\disk.img",
            "\\<a>  out\\\\disk.img",
            "# <b>  disk.img\n# SHA256 (disk.img) = <b>\n<a>  disk.img",
            "SHA256 (other.img) = <b>\nSHA256 (disk.img) = <a>",
            "SHA2-256(./disk.img)= <a>",
            "SHA3-256 (disk.img) = <b>\nBLAKE2b (disk.img) = <l>\nSHA256 (disk.img) = <a>",
            "<m>  disk.img\n<a>  disk.img\n<A>  disk.img",
            "<b>  arm64/disk.img\n<a>  amd64/disk.img",
            "<b>  old/disk.img\n<a>  disk.img",
            "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n# disk.img: 5 bytes\n- <a>  disk.img\n\
             -----BEGIN PGP SIGNATURE-----\n\niQIzBAEBCAAdFiEE\n=AbCd\n-----END PGP SIGNATURE-----\n",
        ] {
            assert_eq!(look_up(text, "amd64/disk.img?sig=a/b.img", None), Ok(expand("<a>")), "{text}");
        }
    }

    #[test]
    fn names_match_with_or_without_percent_encoding() {
        for (text, path) in [
            ("<a>  my disk+1.img", "my%20disk%2B1.img"),
            ("<a>  my%20disk.img", "my disk.img"),
            ("<a>  100%25.img", "100%2525.img"),
            ("SHA256 (dé (1)=.img) = <a>", "dé (1)=.img"),
        ] {
            assert_eq!(look_up(text, path, None), Ok(expand("<a>")), "{text}");
        }
    }

    #[test]
    fn utf16_reads_like_utf8() {
        let url = Url::parse("http://files.test/disk.img").unwrap();
        for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let file: Vec<u8> = expand("\u{feff}<A>  disk.img\r\n").encode_utf16().flat_map(bytes).collect();
            assert_eq!(find(&file, &url, None).unwrap().to_string(), expand("<a>"));
        }
    }

    #[test]
    fn the_type_chooses_among_algorithms() {
        let text = "<m>  disk.img\n<l>  disk.img\n<a>  disk.img";
        for (algorithm, digest) in [(None, "<l>"), (Some(Algorithm::Md5), "<m>"), (Some(Algorithm::Sha256), "<a>")] {
            assert_eq!(look_up(text, "disk.img", algorithm), Ok(expand(digest)));
        }
        let missing = Fault::OtherAlgorithm("disk.img".into(), Algorithm::Md5);
        assert_eq!(look_up("<a>", "disk.img", Some(Algorithm::Md5)), Err(missing));
    }

    #[test]
    fn nothing_is_guessed() {
        let name = || "disk.img".to_owned();
        for (text, fault) in [
            ("", Fault::NoDigests),
            ("<html>Not found (404)</html>", Fault::NoDigests),
            ("<a>0  disk.img", Fault::NoDigests),
            ("MD5 (disk.img) = <a>", Fault::NoDigests),
            ("<a>  other.img", Fault::NoLine(name())),
            ("<a>  Disk.img", Fault::NoLine(name())),
            ("<a>  disk.img/other.img", Fault::NoLine(name())),
            ("<a>\n<b>  other.img", Fault::NoLine(name())),
            ("<a>\n<b>", Fault::Conflict(name())),
            ("<a>  disk.img\n<b> *./disk.img", Fault::Conflict(name())),
            ("<a>  one/disk.img\n<b>  two/disk.img", Fault::Conflict(name())),
        ] {
            assert_eq!(look_up(text, "disk.img", None), Err(fault), "{text}");
        }
    }
}
