//! A card's files by address, and its modules among them.

use std::rc::Rc;

use percent_encoding::percent_decode_str;
use rquickjs::{
    Ctx, Exception, Module, Result,
    loader::{ImportAttributes, Loader, Resolver},
    module::Declared,
};
use url::Url;

use super::Shared;

/// Where a card finds itself. The name can never resolve.
pub(super) const ROOT: &str = "https://card.invalid/";

/// The path in the package that an address names.
pub(super) fn path(address: &str) -> Option<String> {
    let address = Url::parse(address).ok().filter(|address| address.as_str().starts_with(ROOT))?;
    Some(percent_decode_str(address.path().trim_start_matches('/')).decode_utf8().ok()?.into())
}

pub(super) fn declare<'js>(ctx: &Ctx<'js>, address: &str, source: Vec<u8>) -> Result<Module<'js, Declared>> {
    let module = Module::declare(ctx.clone(), address, source)?;
    module.meta()?.set("url", address)?;
    Ok(module)
}

pub(super) struct Modules(pub(super) Rc<Shared>);

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let is_relative = ["./", "../", "/"].iter().any(|start| name.starts_with(start));
        let address =
            if is_relative { Url::parse(base).and_then(|base| base.join(name)) } else { Url::parse(name) };
        let refusal = || format!("{name} cannot be imported: a card has only the modules in its package");
        let address = address.ok().map(String::from).filter(|address| address.starts_with(ROOT));
        address.ok_or_else(|| Exception::throw_type(ctx, &refusal()))
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        address: &str,
        attributes: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js, Declared>> {
        let missing = || format!("the module {} is not in the package", path(address).unwrap_or_default());
        let mut source = self.0.file(address).ok_or_else(|| Exception::throw_type(ctx, &missing()))?;
        if attributes.map(|it| it.get_type()).transpose()?.flatten().as_deref() == Some("json") {
            let text = serde_json::Value::from(String::from_utf8_lossy(&source));
            source = format!("export default JSON.parse({text})").into();
        }
        declare(ctx, address, source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_card_s_own_addresses_name_files() {
        assert_eq!(path("https://card.invalid/a/../b%20c.js?v=1#x").as_deref(), Some("b c.js"));
        assert_eq!(path("https://card.invalid/../../etc/passwd").as_deref(), Some("etc/passwd"));
        for other in
            ["file:///etc/passwd", "https://card.invalid.example/a", "https://card.invalid@example/", "a.js"]
        {
            assert_eq!(path(other), None, "{other}");
        }
    }
}
