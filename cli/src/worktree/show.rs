//! Commits and changed files, in words.

use wire::work::{Commit, FileChange, FileStatus};

use crate::output;

pub(super) fn short(id: &str) -> String {
    id.chars().take(10).collect()
}

pub(super) fn commits(commits: &[Commit]) {
    output::table(
        commits.iter().map(|it| [String::new(), short(&it.id), it.subject.clone(), it.author.clone()]),
    );
}

/// A line for each, and then the patches that they have.
pub(super) fn files(files: &[FileChange]) {
    output::table(files.iter().map(|file| {
        let status = format!("{:?}", file.status).to_lowercase();
        let path = file.renamed_from.iter().map(|old| format!("{old} -> ")).collect::<String>() + &file.path;
        let size = if file.binary { "binary".into() } else { format!("+{} -{}", file.added, file.removed) };
        let kind = match file.mode.as_str() {
            _ if file.status == FileStatus::Deleted => "",
            "100755" => "executable",
            "120000" => "link",
            "160000" => "repository",
            _ => "",
        };
        [String::new(), status, path, size, kind.into()]
    }));
    for patch in files.iter().filter_map(|file| file.patch.as_ref()) {
        output::write(format!("\n{}", output::quoted("", patch)).as_bytes());
    }
}

pub(super) fn truncation(truncated: bool) {
    if truncated {
        output::line("(there is more than is shown here)");
    }
}
