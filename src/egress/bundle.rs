//! Reading a CA bundle: one file, or a folder of them as Kubernetes mounts a ConfigMap or Secret.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

use rustls::pki_types::{CertificateDer, pem::PemObject};
use x509_parser::parse_x509_certificate;

use crate::text;

const MAX_FILE_MIB: u64 = 8;
/// In a folder, a file with another ending may hold something else, such as a key or a note.
const ENDINGS: [&str; 4] = ["pem", "crt", "cer", "der"];
const BEGIN: &str = "-----BEGIN CERTIFICATE-----";

/// The certificates in DER. Two bundles that mean the same are equal.
pub type Bundle = BTreeSet<Vec<u8>>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{} {fault}", path.display())]
pub struct BrokenBundle {
    path: PathBuf,
    fault: String,
}

/// A bundle as it lies on disk.
#[derive(PartialEq)]
pub struct Files {
    path: PathBuf,
    contents: BTreeMap<PathBuf, Vec<u8>>,
}

impl Files {
    /// Opens everything by name, so a link that has been swapped is followed.
    pub fn read(path: &Path) -> Result<Self, BrokenBundle> {
        let files = if path.is_dir() { files_in(path).map_err(unreadable(path))? } else { vec![path.to_owned()] };
        let contents = files.into_iter().map(|file| read_file(&file).map(|bytes| (file, bytes)));
        Ok(Self { path: path.to_owned(), contents: contents.collect::<Result<_, _>>()? })
    }

    /// A file with no certificate is what a rewrite begins with, so only a folder with no files means "none".
    pub fn parse(&self) -> Result<Bundle, BrokenBundle> {
        let none = "holds no certificate; it needs PEM, which starts with -----BEGIN CERTIFICATE-----";
        let mut bundle = Bundle::new();
        for (file, bytes) in &self.contents {
            let found = certificates(bytes).map_err(|fault| broken(file, fault))?;
            if found.is_empty() && file.extension().is_some_and(|end| ENDINGS.iter().any(|known| end == *known)) {
                return Err(broken(file, none));
            }
            bundle.extend(found);
        }
        if bundle.is_empty() && !self.contents.is_empty() { Err(broken(&self.path, none)) } else { Ok(bundle) }
    }
}

/// Kubernetes keeps the versions of a volume under hidden names, and editors their copies.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !name.ends_with('~') && !entry.path().is_dir() {
            files.push(entry.path());
        }
    }
    Ok(files)
}

fn read_file(path: &Path) -> Result<Vec<u8>, BrokenBundle> {
    let metadata = fs::metadata(path).map_err(unreadable(path))?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_MIB << 20 {
        return Err(broken(path, format!("is not a regular file of at most {MAX_FILE_MIB} MiB")));
    }
    fs::read(path).map_err(unreadable(path))
}

fn certificates(bytes: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    if is_certificate(bytes) {
        return Ok(vec![bytes.to_vec()]);
    }
    // A comment may be in any encoding.
    let text = text::decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned());
    // Joining files leaves byte order marks within, and two markers on one line where a file had no last line end.
    let text = text.replace('\u{feff}', "").replace("----------BEGIN", "-----\n-----BEGIN");
    let lines: Vec<&str> = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).collect();
    if lines.last().is_some_and(|last| BEGIN.starts_with(last) && last.len() > "---".len()) {
        return Err("is cut short".into());
    }
    // One by one, as the PEM reader would run a certificate that has no end together with the next.
    let sections = lines.chunk_by(|_, next| *next != BEGIN).filter(|section| section.first() == Some(&BEGIN));
    let parse = |(index, section): (usize, &[&str])| {
        let der = CertificateDer::from_pem_slice(section.join("\n").as_bytes()).ok().filter(|der| is_certificate(der));
        der.map(|der| der.to_vec()).ok_or_else(|| format!("is cut short or damaged in certificate {}", index + 1))
    };
    sections.enumerate().map(parse).collect()
}

fn is_certificate(der: &[u8]) -> bool {
    parse_x509_certificate(der).is_ok_and(|(rest, _)| rest.is_empty())
}

pub fn broken(path: &Path, fault: impl Into<String>) -> BrokenBundle {
    BrokenBundle { path: path.to_owned(), fault: fault.into() }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> BrokenBundle {
    move |error| broken(path, format!("cannot be read: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(files: &[(&str, &[u8])]) -> Result<Bundle, String> {
        let dir = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(dir.path().join(name), bytes).unwrap());
        Files::read(dir.path()).and_then(|files| files.parse()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_bundle_means_the_same_however_it_is_saved() {
        let [one, two] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["a.test".to_owned()]).unwrap());
        let (a, b, key) = (one.cert.pem(), two.cert.pem(), one.signing_key.serialize_pem());
        let expected = Ok(Bundle::from([one.cert.der().to_vec(), two.cert.der().to_vec()]));
        let utf16 = format!("\u{feff}{a}{b}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [
            format!("{b}{a}{b}").into_bytes(),
            format!("\u{feff}{a}\u{feff}{b}").replace('\n', "\r\n").into_bytes(),
            format!("# Root\n{a}\nsubject=CN = b\n{key}{b}# End").replace('\n', " \n\t").into_bytes(),
            format!("{}{}", a.trim(), b.trim()).into_bytes(),
            [b"# Z\xfcrich\n".as_slice(), a.as_bytes(), b.as_bytes()].concat(),
            utf16,
        ] {
            assert_eq!(folder(&[("ca.pem", &bytes)]), expected, "{}", String::from_utf8_lossy(&bytes));
        }
        let mixed = [("a", a.as_bytes()), ("b.cer", &two.cert.der()[..]), ("tls.key", key.as_bytes()), (".a.pem", &[])];
        assert_eq!(folder(&mixed), expected);
        assert_eq!(folder(&[]), Ok(Bundle::new()));
    }

    #[test]
    fn part_of_a_bundle_is_no_bundle() {
        let a = rcgen::generate_simple_self_signed(["a.test".to_owned()]).unwrap().cert.pem();
        for (text, words) in [
            (String::new(), "holds no certificate"),
            (format!("{a}{}", &a[..8]), "is cut short"),
            (format!("{a}{}", &a[..200]), "is cut short or damaged in certificate 2"),
            (format!("{}\n{a}", &a[..200]), "is cut short or damaged in certificate 1"),
            (a.replacen("MII", "AII", 1), "is cut short or damaged in certificate 1"),
        ] {
            let message = folder(&[("good.pem", a.as_bytes()), ("ca.pem", text.as_bytes())]).unwrap_err();
            assert!(message.contains(&format!("ca.pem {words}")), "{message}");
        }
    }
}
