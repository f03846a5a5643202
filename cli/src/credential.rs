//! Sites with a token: their options, and what a sandbox gets for them.

use wire::{
    canvas::{Card, Spec},
    credential::{self, Credential, Front, PLACEHOLDER, Scope, TOKEN},
    ids::Name,
    plan::{FILES, Plan},
    site::Host,
};

use crate::{Result, add::secrets, network};

pub(crate) const CAN_UPLOAD: &str = "a card that has this site can upload data to any account there";

#[derive(clap::Args)]
pub(crate) struct Narrowing {
    /// On a site with a token: only these HTTP methods
    #[arg(long = "method", value_delimiter = ',', value_name = "GET,POST")]
    methods: Option<Vec<String>>,
    /// On a site with a token: only this path and all below it, as in /owner/repository. May be repeated
    #[arg(long = "path", value_name = "PATH")]
    paths: Option<Vec<String>>,
}

impl From<Narrowing> for Scope {
    fn from(Narrowing { methods, paths }: Narrowing) -> Self {
        let capitals = |words: Vec<String>| words.iter().map(|word| word.trim().to_uppercase()).collect();
        Self { methods: methods.map(capitals), paths }
    }
}

#[derive(clap::Args)]
pub(crate) struct SiteOptions {
    /// Add a token to each HTTPS request for the one host. It is typed or piped in, and no card sees it
    #[arg(long)]
    token: bool,
    /// Send the token as this user's password, in a Basic login
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Put a placeholder for the token into this variable too. May be repeated
    #[arg(long = "variable", value_name = "NAME")]
    variables: Vec<String>,
    /// On a site with a token: only requests that read. git can fetch, and cannot push
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    narrowing: Narrowing,
}

impl SiteOptions {
    /// Returns the values of the site's secrets.
    pub(crate) fn gather(self, name: &Name, spec: &mut Spec) -> Result<Vec<String>> {
        let Self { token, user, variables, read_only, narrowing } = self;
        declare(spec, token, Credential { user, variables, read_only, scope: narrowing.into() })?;
        secrets::read(&Vec::from_iter(token.then(|| label(name))))
    }
}

pub(crate) fn declare(spec: &mut Spec, has_token: bool, credential: Credential) -> Result<()> {
    if has_token {
        spec.credential = Some(credential);
        spec.kept_secrets.insert(TOKEN.into());
    } else if credential != Credential::default() {
        return Err("only a site with a token has a user or variables, or can be narrowed, since Quiver does not look into other connections; add --token, or `token = true` in a file".into());
    }
    Ok(policy::scope::check_site(spec)?)
}

pub(crate) fn label(site: &Name) -> String {
    format!("the token of {site}")
}

/// Makes a sandbox trust our fronts for these sites, and lets its tools believe that they are logged in.
pub(crate) fn equip(sites: &[Card], plan: &mut Plan) -> std::result::Result<Vec<Front>, String> {
    let hosts: Vec<_> = sites.iter().filter_map(|site| credential::target(&site.spec)).collect();
    let (authority, fronts) = net_host::issue(&hosts)?;
    network::trust(plan, &authority);

    let chosen = sites.iter().flat_map(|site| &site.spec.credential).flat_map(|it| &it.variables);
    let usual = hosts.iter().flat_map(|(host, _)| usual_variables(host)).copied();
    for name in usual.chain(chosen.map(String::as_str)) {
        plan.env.entry(name.into()).or_insert_with(|| PLACEHOLDER.into());
    }
    // npm's own variable for this has a name that shells drop.
    let line = |(host, port): &(&Host, u16)| match port {
        443 => format!("//{host}/:_authToken={PLACEHOLDER}\n"),
        _ => format!("//{host}:{port}/:_authToken={PLACEHOLDER}\n"),
    };
    plan.files.insert("token.npmrc".into(), hosts.iter().map(line).collect());
    plan.env.entry("npm_config_globalconfig".into()).or_insert_with(|| format!("{FILES}/token.npmrc"));
    Ok(fronts)
}

/// gh sends `GH_TOKEN` to GitHub whatever the other hosts are, so only GitHub's own sites set that.
fn usual_variables(host: &Host) -> &'static [&'static str] {
    let name = host.to_string();
    if ["github.com", "api.github.com"].contains(&&*name) || name.ends_with(".ghe.com") {
        &["GH_TOKEN", "GITHUB_TOKEN"]
    } else {
        &["GH_ENTERPRISE_TOKEN", "NPM_TOKEN", "NODE_AUTH_TOKEN"]
    }
}
