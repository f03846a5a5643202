//! The types and framing that all of Quiver's processes share.

#![forbid(unsafe_code)]

mod abridged;
pub mod address;
pub mod ask;
pub mod canvas;
#[cfg(target_os = "linux")]
pub mod client;
pub mod control;
pub mod credential;
pub mod fetch;
pub mod grant;
pub mod history;
pub mod home;
pub mod host;
pub mod ids;
pub mod json;
pub mod kind;
pub mod limits;
pub mod lines;
#[cfg(target_os = "linux")]
pub mod link;
pub mod marks;
pub mod mutex;
pub mod outside;
pub mod plan;
pub mod quota;
pub mod record;
pub mod site;
pub mod terminal;
pub mod text;
pub mod time;
#[cfg(test)]
mod typescript;
pub mod usage;
pub mod view;
pub mod web;
pub mod work;
