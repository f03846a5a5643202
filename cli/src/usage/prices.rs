//! The price list: the one that comes with Quiver, and the user's own on top of it.

use std::{collections::BTreeMap, io::ErrorKind};

use wire::{
    home::Home,
    text,
    usage::{Price, Prices},
};

const SHIPPED: &str = include_str!("prices.toml");
const AS_OF: &str = "2026-12-11";
const FILE_BYTES: u64 = 1 << 20;

pub(crate) fn load(home: &Home) -> Prices {
    let path = home.path().join("prices.toml");
    let own = match text::read_file(&path, FILE_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeMap::new()),
        read => read.map_err(|error| error.to_string()).and_then(|text| parse(&text)),
    };
    let problem = own.as_ref().err().map(|why| format!("{} is not used: {why}", path.display()));
    let models = [parse(SHIPPED), own].into_iter().flatten().flatten().collect();
    Prices { models, as_of: AS_OF.into(), file: path.display().to_string(), problem }
}

fn parse(text: &str) -> Result<BTreeMap<String, Price>, String> {
    let models: BTreeMap<String, Price> = toml::from_str(text).map_err(|error: toml::de::Error| {
        let line = text::line_at(text, error.span().map_or(0, |span| span.start));
        format!("line {line}: {}", text::cause(text, line, error.message()))
    })?;
    match models.iter().find(|(_, price)| !is_sound(price)) {
        Some((model, _)) => {
            Err(format!("{model}: a price is a number from 0 up, and `long` goes with `long_above`"))
        }
        None => Ok(models),
    }
}

fn is_sound(price: &Price) -> bool {
    let rates =
        [Some(price.input), Some(price.output), price.cache_read, price.cache_write, price.cache_write_1h];
    rates.into_iter().flatten().all(|rate| rate.is_finite() && rate >= 0.0)
        && price.long.is_some() == price.long_above.is_some()
        && price.long.as_deref().is_none_or(is_sound)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_list_is_sound_and_dated() {
        assert_eq!(parse(SHIPPED).unwrap()["claude-haiku-4-5"].output, 5.0);
        assert!(SHIPPED.contains(AS_OF));
    }

    #[test]
    fn a_bad_price_is_named() {
        assert!(parse("[a]\ninput = 1\noutptu = 2").unwrap_err().starts_with("line 3: unknown field"));
        for bad in ["input = -1", "input = nan", "input = 1\nlong_above = 5"] {
            assert!(parse(&format!("[a]\noutput = 1\n{bad}")).unwrap_err().starts_with("a: "), "{bad}");
        }
    }
}
