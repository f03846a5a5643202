//! A process's whole environment, in the form that Windows takes.

use std::collections::BTreeMap;

use wire::text::{clip, visible};

use crate::error::{Error, Result};

/// Names are the same in either case, and are sorted so. `needed` is what Windows itself cannot do without, and
/// `given` does not replace it.
pub fn block(given: &BTreeMap<String, String>, needed: &[(&str, &str)]) -> Result<Vec<u16>> {
    let mut sorted = BTreeMap::new();
    for (name, value) in given {
        let refusal =
            |why, next| Error::new(format_args!("the variable `{}` {why}", visible(&clip(name, 80))), next);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_graphic() && c != '=') {
            return Err(refusal("has a name that cannot be passed", "use ASCII without spaces or `=`"));
        }
        if value.contains('\0') {
            return Err(refusal("holds a NUL", "remove it"));
        }
        if sorted.insert(name.to_ascii_uppercase(), format!("{name}={value}\0")).is_some() {
            return Err(refusal("is set twice, since Windows ignores case", "keep one"));
        }
    }
    sorted
        .extend(needed.iter().map(|(name, value)| (name.to_ascii_uppercase(), format!("{name}={value}\0"))));
    let end = if sorted.is_empty() { "\0\0" } else { "\0" };
    Ok((String::from_iter(sorted.into_values()) + end).encode_utf16().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(given: &[(&str, &str)], needed: &[(&str, &str)]) -> std::result::Result<String, String> {
        let given = given.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        block(&given, needed)
            .map(|units| String::from_utf16(&units).unwrap())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn it_holds_what_was_given_and_what_windows_needs_in_order() {
        let given = [("Z", "é=😀"), ("a(x86)", ""), ("SYSTEMROOT", r"D:\mine")];
        let block = of(&given, &[("SystemRoot", r"C:\Windows")]).unwrap();
        assert_eq!(block, "a(x86)=\0SystemRoot=C:\\Windows\0Z=é=😀\0\0");
        assert_eq!(of(&[], &[]).unwrap(), "\0\0");
    }

    #[test]
    fn no_variable_can_pass_for_another() {
        for name in ["", "a=b", "=C:", "a\0b", "é"] {
            assert!(of(&[(name, "1")], &[]).unwrap_err().contains("has a name"));
        }
        assert!(of(&[("a", "1\0b=2")], &[]).unwrap_err().contains("NUL"));
        assert!(of(&[("Path", "1"), ("PATH", "2")], &[]).unwrap_err().contains("twice"));
    }
}
