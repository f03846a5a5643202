//! The front matter of a SKILL.md. It should be YAML. Where it is not, it is read line by line, as it was meant.

use std::collections::HashSet;

use serde_yaml_ng::Value;
use wire::text::slip;

/// The time that YAML takes can grow with the square of its size.
const YAML_BYTES: usize = 16 << 10;
/// Each alias is a copy, and copies of copies multiply.
const ALIASES: usize = 8;

#[derive(Default)]
pub(super) struct Front {
    pub(super) name: Option<String>,
    pub(super) description: Option<String>,
    pub(super) version: String,
    pub(super) body: String,
    pub(super) warnings: Vec<String>,
}

pub(super) fn read(text: &str) -> Front {
    let is_fence =
        |line: &&str| line.trim_end().len() >= 3 && line.trim_end().bytes().all(|byte| byte == b'-');
    let (lines, mut warnings): (Vec<_>, _) = (text.trim_start().split('\n').collect(), Vec::new());
    let Some((_, rest)) = lines.split_first().filter(|(first, _)| is_fence(first)) else {
        warnings.push("it does not start with front matter between two lines of ---".into());
        return Front { body: text.into(), warnings, ..Front::default() };
    };
    if !text.starts_with("---") {
        warnings.push("other programs need --- at the very start of the file".into());
    }
    let end = rest.iter().position(|line| is_fence(line) || line.trim_end() == "...").unwrap_or_else(|| {
        warnings.push(
            "its front matter has no closing ---, so it is taken to end at the first empty line".into(),
        );
        rest.iter().position(|line| line.trim().is_empty()).unwrap_or(rest.len())
    });
    let (head, body) = (&rest[..end], rest.get(end + 1..).unwrap_or_default().join("\n"));
    let yaml = Some(head.join("\n")).filter(|yaml| yaml.len() <= YAML_BYTES && aliases(yaml) <= ALIASES);
    let above = text.matches('\n').count() - rest.len() + 1;
    let yaml = mapping(yaml, above);
    let mistyped =
        (above + 1..).zip(head).find_map(|(at, line)| Some(format!("line {at}: {}", mistyped(line)?)));
    warnings.extend(match (&yaml, mistyped) {
        (Ok(_), mistyped) => mistyped,
        (Err(why), mistyped) => Some(format!(
            "its front matter is not valid YAML, so it is read line by line; {}",
            mistyped.as_ref().unwrap_or(why)
        )),
    });
    let yaml = yaml.unwrap_or_default();
    let field = |key: &str| yaml[key].as_str().map(String::from).or_else(|| by_line(head, key));
    let mut description = field("description");
    // YAML takes the rest of a plain value for a comment, from any # after a space.
    if let Some((read, whole)) = description.as_ref().zip(by_line(head, "description"))
        && whole.strip_prefix(read.as_str()).is_some_and(|rest| rest.trim_start().starts_with('#'))
    {
        warnings.push("other programs end its description at the #; put quotes around it".into());
        description = Some(whole);
    }
    let version = yaml["metadata"]["version"].as_str().map(String::from);
    let version =
        version.or_else(|| by_line(&below(head, "metadata:"), "version")).or_else(|| field("version"));
    Front { name: field("name"), description, version: version.unwrap_or_default(), body, warnings }
}

/// How often `*NAME` stands in the text, where `&NAME` does too. No YAML has more aliases than that.
fn aliases(yaml: &str) -> usize {
    let is_end = |c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c);
    let names = |mark: char| {
        yaml.split(mark).skip(1).filter_map(move |rest| rest.split(is_end).next().filter(|it| !it.is_empty()))
    };
    let anchors: HashSet<_> = names('&').collect();
    names('*').filter(|name| anchors.contains(name)).count()
}

/// The YAML, which has so many lines of the file above it, or what to mend.
fn mapping(yaml: Option<String>, above: usize) -> Result<Value, String> {
    let yaml = "\n".repeat(above) + &yaml.ok_or("make it shorter and plainer")?;
    match serde_yaml_ng::from_str::<Value>(&yaml).map_err(|error| error.to_string()) {
        Ok(value) if value.is_mapping() || value.is_null() => Ok(value),
        Ok(_) => Err("write each line as key: value, with a space after the colon".into()),
        Err(why) if why.starts_with("mapping values") => Err("put quotes around a value with a colon".into()),
        Err(why) => Err(super::shown(&why)),
    }
}

/// What typing or pasting has done to the line of a key that we read. Prose may have any character.
fn mistyped(line: &str) -> Option<String> {
    let (key, value) = line.split_once(':')?;
    let word = key.trim_matches(|c: char| !c.is_ascii_alphabetic());
    if !["name", "description", "metadata", "version"].contains(&word) {
        return None;
    }
    let is_quoted = value.trim_start().starts_with(['"', '“']) && value.trim_end().ends_with('”');
    let is_odd = is_quoted || value.starts_with(|c: char| c.is_whitespace() && !c.is_ascii());
    let tab = || key.starts_with('\t').then(|| "it is indented with a tab; use spaces".into());
    slip(if is_odd { line } else { key }).or_else(tab)
}

/// The indented lines after this one, without their indent.
fn below<'a>(lines: &[&'a str], heading: &str) -> Vec<&'a str> {
    let after = lines.iter().skip_while(|line| line.trim_end() != heading).skip(1);
    after.take_while(|line| line.starts_with(char::is_whitespace)).map(|line| line.trim_start()).collect()
}

/// What follows `key:`, with the indented lines after it.
fn by_line(lines: &[&str], key: &str) -> Option<String> {
    let (at, first) = lines.iter().enumerate().find_map(|(at, line)| {
        let (name, value) = line.split_once([':', '：'])?;
        name.trim_end().eq_ignore_ascii_case(key).then_some((at, value.trim()))
    })?;
    let more =
        lines[at + 1..].iter().take_while(|line| line.is_empty() || line.starts_with(char::is_whitespace));
    let first = Some(first).filter(|first| !["|", ">", "|-", ">-", "|+", ">+"].contains(first));
    let value = first.into_iter().chain(more.map(|line| line.trim())).collect::<Vec<_>>().join(" ");
    let inner =
        ['"', '\''].into_iter().find_map(|quote| value.trim().strip_prefix(quote)?.strip_suffix(quote));
    Some(inner.unwrap_or(value.trim()).into())
}
