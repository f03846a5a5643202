//! One entry, read from the form in which its catalog gives it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use wire::text::{clip, is_invisible};

use super::{Catalog, words};

pub(crate) const MAX_ROW_BYTES: usize = 1 << 20;
const NAME_BYTES: usize = 300;
const TEXT_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Active,
    Deprecated,
    Deleted,
}

impl Status {
    pub(super) fn from_number(number: u8) -> Self {
        match number {
            0 => Self::Active,
            1 => Self::Deprecated,
            _ => Self::Deleted,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// What `quiver add` takes. With the version, it is unique in its catalog.
    pub id: String,
    pub version: String,
    pub name: String,
    /// Other names, one a line. The first is shown.
    pub title: String,
    pub description: String,
    /// Its repository, or whose catalog lists it.
    pub source: String,
    /// Further text that finds it.
    pub keywords: String,
    pub installs: Option<i64>,
    /// Among equal matches, the heavier comes first.
    pub weight: i64,
    pub status: Status,
    pub latest: bool,
    /// In microseconds since 1970, or 0.
    pub published: i64,
    pub updated: i64,
    /// The entry as JSON.
    pub body: String,
}

#[derive(Deserialize)]
struct Listed<'a> {
    #[serde(borrow)]
    server: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

#[derive(Deserialize)]
struct Meta {
    #[serde(rename = "io.modelcontextprotocol.registry/official")]
    official: Option<Official>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Official {
    status: Option<Status>,
    is_latest: Option<bool>,
    published_at: Option<String>,
    updated_at: Option<String>,
    status_changed_at: Option<String>,
}

#[derive(Deserialize)]
struct Server {
    name: String,
    version: String,
    title: Option<String>,
    description: Option<String>,
    repository: Option<Repository>,
    packages: Option<Vec<Packaged>>,
}

#[derive(Deserialize)]
struct Repository {
    url: Option<String>,
}

#[derive(Deserialize)]
struct Packaged {
    identifier: Option<String>,
}

#[derive(Deserialize)]
struct Skill {
    source: String,
    name: String,
    description: Option<String>,
    installs: Option<Box<RawValue>>,
    #[serde(rename = "skillId")]
    slug: Option<String>,
}

impl Row {
    pub(crate) fn parse(catalog: Catalog, json: &str) -> Result<Self, String> {
        match catalog {
            _ if json.len() > MAX_ROW_BYTES => Err("it is longer than 1 MiB".into()),
            _ if !json.starts_with('{') => Err("it is not a JSON object".into()),
            Catalog::Mcp => Self::server(json),
            Catalog::Skills => Self::skill(json),
            Catalog::Cards => Err("cards come from a verified.json".into()),
        }
    }

    /// A row of the registry's list, or a bare `server.json`.
    fn server(json: &str) -> Result<Self, String> {
        let listed: Listed = read(json)?;
        let body = listed.server.map_or(json, RawValue::get);
        let server: Server = read(body)?;
        let official = listed.meta.and_then(|meta| meta.official).unwrap_or_default();
        let is_named =
            server.name.split_once('/').is_some_and(|(space, own)| !space.is_empty() && !own.is_empty());
        if !is_named || !is_name(&server.name) || !is_name(&server.version) {
            return Err("its name is not namespace/name, or it has no version".into());
        }
        let time = |text: Option<String>| {
            text.and_then(|text| text.parse::<jiff::Timestamp>().ok()).map_or(0, |time| time.as_microsecond())
        };
        let (status, published) = (official.status.unwrap_or_default(), time(official.published_at));
        let packages = server.packages.into_iter().flatten().filter_map(|package| package.identifier);
        // The registry counts no installs. A vendor's own server comes first, then the one with the plainer name.
        let (owner, own) = words::server_name(&server.name);
        let is_vendors = words::core(own).is_empty() || words::core(own) == words::core(owner);
        let weight =
            i64::from(is_vendors) * 1000 - i64::from(status != Status::Active) * 2000 - own.len() as i64;
        Ok(Self {
            id: server.name.clone(),
            version: server.version,
            title: short(server.title).replace('\n', " "),
            description: short(server.description),
            source: short(server.repository.and_then(|repository| repository.url)),
            keywords: short(Some(
                packages.filter(|name| !name.contains("://")).collect::<Vec<_>>().join(" "),
            )),
            name: server.name,
            installs: None,
            weight,
            status,
            latest: official.is_latest.unwrap_or(true),
            published,
            updated: time(official.updated_at).max(time(official.status_changed_at)).max(published),
            body: body.into(),
        })
    }

    /// A row of skills.sh. Names repeat, so a skill is known by its repository too.
    fn skill(json: &str) -> Result<Self, String> {
        let Skill { source, name, description, installs, slug } = read(json)?;
        let (source, name) = (source.trim().to_owned(), name.trim().to_owned());
        // Exports also write a count as 12.0 or "12".
        let count = |json: Box<RawValue>| json.get().trim_matches('"').trim_end_matches(".0").parse::<u32>();
        let installs = installs.map(count).transpose().map_err(|_| "its installs are not a count")?;
        // Older lists have no slug. The name will do, unless it cannot stand in a source.
        let fits = crate::tree::path::check(&name).is_ok() && !name.contains(['/', '@', '#', '%']);
        let slug = slug.unwrap_or_else(|| if fits { name.clone() } else { crate::skill::slug(&name) });
        if ![&source, &name, &slug].into_iter().all(|text| is_name(text)) {
            return Err("it has no usable source or name".into());
        }
        Ok(Self {
            id: format!("{source}/{slug}"),
            description: short(description),
            keywords: source.clone(),
            installs: installs.map(Into::into),
            weight: installs.unwrap_or(0).into(),
            body: json.into(),
            name,
            source,
            ..Self::default()
        })
    }
}

fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_json::from_str(json)
        .map_err(|error| clip(&error.to_string().replace(" at line 1 ", " at "), 200).into())
}

fn is_name(text: &str) -> bool {
    !text.trim().is_empty() && text.len() <= NAME_BYTES && !text.contains(is_invisible)
}

fn short(text: Option<String>) -> String {
    clip(&text.unwrap_or_default(), TEXT_BYTES).into()
}
