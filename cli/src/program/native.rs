//! Native programs: their own libraries, and the runtimes that they are part of.

use std::{
    collections::BTreeSet,
    fs::File,
    path::{Path, PathBuf},
};

use elf::{ElfStream, abi, endian::AnyEndian};

use super::{Finder, name, node, parent, python, reads::is_system};

/// How many libraries of its own a program may have.
const LIBRARIES: usize = 512;

/// What marks the folder above `bin` as a runtime's own, and the parts of it that its programs need.
const RUNTIMES: [(&str, &[&str]); 4] = [
    ("conda-meta/history", &["bin", "lib", "libexec", "share", "ssl"]),
    ("lib/modules", &["bin", "lib", "conf"]),
    ("lib/ruby", &["bin", "lib/ruby"]),
    ("lib/perl5", &["bin", "lib/perl5"]),
];

impl Finder<'_> {
    /// Grants a native program, and returns the path to run it by.
    pub(super) fn native(&mut self, named: &Path, real: &Path) -> Result<PathBuf, String> {
        self.reads.file(named);
        let is_python = python::is_python(name(real));
        if is_python {
            self.python(named, real)?;
        }
        if !is_system(real) {
            self.runtime(real);
            if node::modules_root(real).is_some() {
                self.node_project(real);
            }
            // `uvx` only starts the `uv` beside it.
            if name(real) == "uvx" {
                self.reads.part(&real.with_file_name("uv"));
            }
            if name(real) == "node" {
                self.put_on_path(parent(real));
            }
        }
        // A program may act on the name that it is called by, and Python on the place.
        let by_name = if is_python { self.venv.is_some() } else { name(named) != name(real) };
        let folder = super::real(parent(named))?;
        let path = if by_name || is_system(&folder) { folder.join(name(named)) } else { real.to_owned() };
        self.reads.alias(&path);
        Ok(path)
    }

    /// Grants what a native program loads from outside the system folders.
    pub(super) fn runtime(&mut self, real: &Path) {
        let prefix = parent(parent(real));
        for (mark, parts) in RUNTIMES {
            if name(parent(real)) == "bin" && prefix.join(mark).exists() {
                parts.iter().for_each(|part| self.reads.part(&prefix.join(part)));
                self.put_on_path(parent(real));
            }
        }
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![real.to_owned()]);
        let mut folders = Vec::new();
        while let Some(file) = waiting.pop() {
            let Some(needs) = Needs::read(&file) else { continue };
            folders.extend(needs.folders);
            for library in needs.libraries {
                if seen.len() == LIBRARIES {
                    return;
                }
                let mut places = folders.iter().map(|folder| folder.join(&library)).chain([library.clone()]);
                let Some((found, real)) = places.find_map(|path| Some((path.clone(), as_library(&path)?)))
                else {
                    continue;
                };
                self.reads.file(&found);
                if !is_system(&real) && seen.insert(real.clone()) {
                    waiting.push(real);
                }
            }
        }
    }
}

/// The real path, if it is a shared library's.
fn as_library(path: &Path) -> Option<PathBuf> {
    let real = Some(path).filter(|path| path.is_absolute())?.canonicalize().ok()?;
    (name(&real).contains(".so") && open(&real)?.ehdr.e_type == abi::ET_DYN).then_some(real)
}

fn open(path: &Path) -> Option<ElfStream<AnyEndian, File>> {
    ElfStream::open_stream(File::open(Some(path).filter(|path| path.is_file())?).ok()?).ok()
}

/// What an ELF file asks of the loader.
#[derive(Default)]
struct Needs {
    /// With the loader itself.
    libraries: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Needs {
    fn read(path: &Path) -> Option<Self> {
        let (mut file, mut needs) = (open(path)?, Self::default());
        if let Some(loader) = file.segments().iter().find(|segment| segment.p_type == abi::PT_INTERP).copied()
        {
            needs
                .libraries
                .push(str::from_utf8(file.segment_data(&loader).ok()?).ok()?.trim_end_matches('\0').into());
        }
        let entries: Vec<_> = file.dynamic().ok()??.iter().take(4 * LIBRARIES).collect();
        let strings = *file.section_header_by_name(".dynstr").ok()??;
        let strings = file.section_data_as_strtab(&strings).ok()?;
        let origin = parent(path).to_str()?;
        for entry in entries {
            let text = || {
                let text = strings.get(usize::try_from(entry.d_val()).ok()?).ok()?;
                Some(text.replace("${ORIGIN}", origin).replace("$ORIGIN", origin))
            };
            match entry.d_tag {
                abi::DT_NEEDED => needs.libraries.push(text()?.into()),
                abi::DT_RPATH | abi::DT_RUNPATH => {
                    needs.folders.extend(text()?.split(':').take(64).map(Into::into))
                }
                _ => {}
            }
        }
        Some(needs)
    }
}
