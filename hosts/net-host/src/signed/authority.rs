//! A certificate authority for one sandbox. It signs once, and then its key is gone.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CidrSubnet, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, KeyPair, KeyUsagePurpose, NameConstraints, SanType,
};
use wire::{credential::Front, site::Host};

/// The authority's certificate as PEM, and a front for each host.
pub fn issue(hosts: &[(&Host, u16)]) -> Result<(String, Vec<Front>), String> {
    try_issue(hosts).map_err(|error| format!("cannot make the certificates for its sites: {error}"))
}

fn try_issue(hosts: &[(&Host, u16)]) -> Result<(String, Vec<Front>), rcgen::Error> {
    let subtree = |(host, _): &(&Host, u16)| match host {
        Host::Name(name) => GeneralSubtree::DnsName(name.clone()),
        Host::Address(address) => {
            let bits = if address.is_ipv4() { 32 } else { 128 };
            GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(*address, bits))
        }
    };
    let mut own = named("Quiver, for one sandbox");
    own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    own.name_constraints = Some(NameConstraints {
        permitted_subtrees: hosts.iter().map(subtree).collect(),
        excluded_subtrees: Vec::new(),
    });
    let authority = CertifiedIssuer::self_signed(own, KeyPair::generate()?)?;

    let front = |&(host, port): &(&Host, u16)| -> Result<Front, rcgen::Error> {
        let (mut leaf, key) = (named("A site through Quiver"), KeyPair::generate()?);
        leaf.subject_alt_names = vec![match host {
            Host::Name(name) => SanType::DnsName(name.clone().try_into()?),
            Host::Address(address) => SanType::IpAddress(*address),
        }];
        leaf.is_ca = IsCa::ExplicitNoCa;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let certificate = leaf.signed_by(&key, &*authority)?.der().to_vec();
        Ok(Front { host: host.clone(), port, certificate, key: key.serialize_der() })
    };
    Ok((authority.pem(), hosts.iter().map(front).collect::<Result<_, _>>()?))
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}
