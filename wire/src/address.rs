//! Which addresses a name may lead to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const LOOPBACK: &str = "a loopback address";
const PRIVATE: &str = "a private address";
const LINK_LOCAL: &str = "a link-local address";
const METADATA: &str = "a cloud's metadata address";
const MULTICAST: &str = "a multicast address";
const RESERVED: &str = "a reserved address";

/// What the address is, if it is neither public nor named in `literal`.
pub fn objection(address: IpAddr, literal: &[IpAddr]) -> Option<&'static str> {
    let address = address.to_canonical();
    if literal.iter().any(|named| named.to_canonical() == address) {
        return None;
    }
    match address {
        IpAddr::V4(address) => special_v4(address),
        IpAddr::V6(address) => special_v6(address),
    }
}

/// Whether an organisation's own network may have a server here. This machine and its link are not that.
pub fn is_internal(address: IpAddr) -> bool {
    matches!(objection(address, &[]), Some(PRIVATE | RESERVED)) && !address.to_canonical().is_unspecified()
}

fn special_v4(address: Ipv4Addr) -> Option<&'static str> {
    match address.octets() {
        [127, ..] => Some(LOOPBACK),
        [169, 254, 169, 254] | [168, 63, 129, 16] | [100, 100, 100, 200] => Some(METADATA),
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Some(PRIVATE),
        [169, 254, ..] => Some(LINK_LOCAL),
        [224..=239, ..] => Some(MULTICAST),
        [0 | 240..=255, ..] | [192, 0, 0 | 2, _] | [192, 88, 99, _] | [198, 18 | 19, ..] => Some(RESERVED),
        [198, 51, 100, _] | [203, 0, 113, _] => Some(RESERVED),
        _ => None,
    }
}

fn special_v6(address: Ipv6Addr) -> Option<&'static str> {
    let inside = |high: u16, low: u16| special_v4((u32::from(high) << 16 | u32::from(low)).into());
    let segments = address.segments();
    let by_prefix = match segments {
        [0, 0, 0, 0, 0, 0, 0, 1] => Some(LOOPBACK),
        // NAT64, which is how a network without IPv4 reaches most sites, and 6to4.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => inside(high, low),
        // Protocol assignments, Teredo among them, and the documentation ranges.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Some(RESERVED),
        [0x2000..=0x3fff, ..] => None,
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => Some(PRIVATE),
        [0xfe80..=0xfebf, ..] => Some(LINK_LOCAL),
        [0xff00..=0xffff, ..] => Some(MULTICAST),
        _ => Some(RESERVED),
    };
    by_prefix.or(match segments {
        // ISATAP, under any prefix.
        [.., 0 | 0x200, 0x5efe, high, low] => inside(high, low),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_are(expected: Option<&str>, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(objection(address.parse().unwrap(), &[]), expected, "{address}");
        }
    }

    #[test]
    fn only_an_organisations_network_is_internal() {
        let addresses = ["10.0.0.5", "198.18.0.1", "127.0.0.1", "169.254.169.254", "0.0.0.0", "8.8.8.8"];
        let internal = addresses.map(|address| is_internal(address.parse().unwrap()));
        assert_eq!(internal, [true, true, false, false, false, false]);
    }

    #[test]
    fn every_range_that_is_not_public_is_named() {
        all_are(Some(LOOPBACK), "127.0.0.1 127.255.255.255 ::1");
        all_are(Some(PRIVATE), "10.0.0.0 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 100.127.255.255");
        all_are(Some(PRIVATE), "fc00::1 fd00:ec2::254 fec0::1");
        all_are(Some(LINK_LOCAL), "169.254.0.1 169.254.170.2 fe80::1 febf::1");
        all_are(Some(METADATA), "169.254.169.254 168.63.129.16 100.100.100.200");
        all_are(Some(MULTICAST), "224.0.0.1 239.255.255.255 ff02::1");
        all_are(Some(RESERVED), "0.0.0.0 0.1.2.3 240.0.0.1 255.255.255.255 192.0.0.192 192.0.2.1 198.19.0.1");
        all_are(Some(RESERVED), "198.51.100.1 203.0.113.1 192.88.99.1 :: 100::1 2001:db8::1 3fff::1 5f00::1");
    }

    #[test]
    fn the_neighbours_of_those_ranges_are_public() {
        all_are(None, "9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0");
        all_are(None, "126.255.255.255 128.0.0.0 169.253.0.1 192.169.0.0 198.20.0.0 223.255.255.255");
        all_are(None, "2001:200::1 2a00::1");
    }

    #[test]
    fn ipv4_cannot_hide_inside_ipv6() {
        all_are(Some(LOOPBACK), "::ffff:127.0.0.1 64:ff9b::127.0.0.1 2002:7f00:1:: 2a00::5efe:127.0.0.1");
        all_are(Some(PRIVATE), "::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::1 2a00::200:5efe:10.0.0.1");
        all_are(
            Some(RESERVED),
            "::127.0.0.1 ::ffff:0:127.0.0.1 64:ff9b:1::10.0.0.1 2001:0:1:2:3:4:80ff:fffe",
        );
        all_are(None, "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::1");
    }

    #[test]
    fn naming_an_address_allows_that_one_alone() {
        let literal = ["10.0.0.1".parse().unwrap()];
        let judge = |address: &str| objection(address.parse().unwrap(), &literal);
        assert_eq!([judge("10.0.0.1"), judge("::ffff:10.0.0.1")], [None, None]);
        assert_eq!([judge("10.0.0.2"), judge("64:ff9b::10.0.0.1")], [Some(PRIVATE); 2]);
    }
}
