//! The user's proxy and certificate settings, as they were when the kernel started.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use catalog::http::SYSTEM_BUNDLES;
use wire::{
    canvas::Toolchain,
    host::Network,
    plan::{FILES, Plan},
};

const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// Variables whose certificates stand in place of the system's.
const REPLACING: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
];
/// The variable whose certificates are added to the rest.
const ADDING: &str = "NODE_EXTRA_CA_CERTS";

const BUNDLE: &str = "certificates.pem";
const FILE_BYTES: u64 = 4 << 20;

type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The certificates are left for [`certificates`], since few cards need them.
pub(crate) fn settings() -> Network {
    Network { proxy_variables: proxy_variables(&variable), ..Network::default() }
}

pub(crate) fn certificates() -> String {
    trusted(&variable)
}

/// Makes the programs in a sandbox trust what the user trusts. They get a copy of the certificates and not
/// the user's files, which often hold a private key too.
pub(crate) fn certificate_toolchain() -> Toolchain {
    toolchain(&variable)
}

/// Makes them trust one more authority too.
pub(crate) fn trust(plan: &mut Plan, authority: &str) {
    plan.files.entry(BUNDLE.into()).or_insert_with(certificates).push_str(authority);
    for name in REPLACING.into_iter().chain([ADDING]).filter(|name| !name.ends_with("_DIR")) {
        plan.env.entry(name.into()).or_insert_with(|| format!("{FILES}/{BUNDLE}"));
    }
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn proxy_variables(variable: Variables) -> Vec<(String, String)> {
    let read = |name: &str| {
        let value = variable(name).or_else(|| variable(&name.to_uppercase()))?;
        Some((name.to_owned(), value.to_string_lossy().into_owned()))
    };
    PROXY_VARIABLES.into_iter().filter_map(read).collect()
}

fn toolchain(variable: Variables) -> Toolchain {
    let mut toolchain = Toolchain { name: "certificates".into(), accepted: true, ..Toolchain::default() };
    let names = REPLACING.into_iter().chain([ADDING]);
    if names.clone().any(|name| variable(name).is_some()) {
        toolchain.files.insert(BUNDLE.into(), trusted(variable));
        let for_files = names.filter(|name| !name.ends_with("_DIR"));
        toolchain.env.extend(for_files.map(|name| (name.into(), format!("{FILES}/{BUNDLE}"))));
    }
    toolchain
}

/// Every certificate that the user trusts, as PEM, once each.
fn trusted(variable: Variables) -> String {
    let paths = |name| variable(name).iter().flat_map(env::split_paths).collect::<Vec<_>>();
    let mut places: Vec<PathBuf> = REPLACING.into_iter().flat_map(paths).collect();
    if places.is_empty() {
        places.extend(SYSTEM_BUNDLES.into_iter().map(PathBuf::from).find(|path| path.exists()));
    }
    places.extend(paths(ADDING));
    let files = places.into_iter().flat_map(|place| match fs::read_dir(&place) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![place],
    });
    let found: BTreeSet<String> =
        files.filter_map(|file| read(&file)).flat_map(|text| blocks(&text)).collect();
    found.into_iter().collect()
}

fn read(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for a writer.
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    file.take(FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The certificate blocks of a PEM text, and nothing else of it.
fn blocks(text: &str) -> Vec<String> {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let bodies = text.split(BEGIN).skip(1).filter_map(|rest| Some(rest.split_once(END)?.0));
    let whole = bodies.filter(|body| !body.contains('-'));
    whole.map(|body| format!("{BEGIN}\n{}\n{END}\n", body.trim().replace('\r', ""))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(kind: &str, body: &str) -> String {
        format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n")
    }

    #[test]
    fn a_sandbox_gets_the_certificates_of_files_and_folders_and_never_a_key() {
        let folder = tempfile::tempdir().unwrap();
        let key = block("PRIVATE KEY", "S0VZ");
        let (one, two) = (block("CERTIFICATE", "AAAA"), block("CERTIFICATE", "BBBB"));
        let unclosed = format!("-----BEGIN CERTIFICATE-----\n{key}-----END CERTIFICATE-----\n");
        fs::write(folder.path().join("both.pem"), format!("{key}{one}{unclosed}")).unwrap();
        fs::write(folder.path().join("other.pem"), two.replace('\n', "\r\n")).unwrap();
        let made = toolchain(&|name| match name {
            "SSL_CERT_FILE" => Some(folder.path().join("both.pem").into()),
            "SSL_CERT_DIR" => Some(folder.path().into()),
            _ => None,
        });
        assert_eq!(made.files[BUNDLE], one + &two);
        assert_eq!(made.env["GIT_SSL_CAINFO"], "/run/quiver/files/certificates.pem");
        assert!(made.reads.is_empty());
    }

    #[test]
    fn without_settings_of_the_users_own_a_sandbox_is_left_alone() {
        let made = toolchain(&|_| None);
        assert!(made.files.is_empty() && made.env.is_empty());
    }

    #[test]
    fn a_proxy_variable_in_lower_case_wins() {
        let set = ["https_proxy", "HTTPS_PROXY", "NO_PROXY"];
        let found = proxy_variables(&|name| set.contains(&name).then(|| name.into()));
        assert_eq!(
            found,
            [("https_proxy".into(), "https_proxy".into()), ("no_proxy".into(), "NO_PROXY".into())]
        );
    }
}
