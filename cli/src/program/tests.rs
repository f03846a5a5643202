use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;
use wire::canvas::Program;

use super::{find_for, user::User};

const NATIVE: &str = "\x7fELF";

/// A made-up home folder. In all that it takes and returns, `~` stands for its path.
pub(crate) struct Layout {
    _folder: TempDir,
    pub user: User,
}

impl Layout {
    pub(crate) fn new(path: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap().join("home");
        let user = User { folder: home.join("work"), home, variables: Default::default() };
        let mut layout = Self { _folder: folder, user };
        layout.set("PATH", &format!("{path}:/usr/bin:/bin"));
        layout.set("HOME", "~");
        layout.file("~/work/notes.txt", "").file("~/.ssh/id", "key");
        layout
    }

    pub(crate) fn set(&mut self, variable: &str, value: &str) {
        self.user.variables.insert(variable.into(), self.long(value).into());
    }

    fn long(&self, text: &str) -> String {
        text.replace('~', self.user.home.to_str().unwrap())
    }

    pub(crate) fn short(&self, paths: &[impl AsRef<Path>]) -> String {
        let words: Vec<_> = paths.iter().map(|path| path.as_ref().to_str().unwrap()).collect();
        words.join(" ").replace(self.user.home.to_str().unwrap(), "~")
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = PathBuf::from(self.long(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub(crate) fn file(&self, path: &str, text: &str) -> &Self {
        let mode = if text.starts_with(['#', '\x7f']) { 0o755 } else { 0o644 };
        fs::write(self.place(path), self.long(text)).unwrap();
        fs::set_permissions(self.place(path), PermissionsExt::from_mode(mode)).unwrap();
        self
    }

    pub(crate) fn native(&self, path: &str) -> &Self {
        self.file(path, NATIVE)
    }

    pub(crate) fn link(&self, path: &str, target: &str) -> &Self {
        symlink(self.long(target), self.place(path)).unwrap();
        self
    }

    fn python(&self, prefix: &str) -> &Self {
        self.native(&format!("{prefix}/bin/python3.12")).link(&format!("{prefix}/bin/python3"), "python3.12");
        self.file(&format!("{prefix}/lib/python3.12/os.py"), "").file(&format!("{prefix}/.condarc"), "token")
    }

    fn venv(&self, venv: &str, base: &str) -> &Self {
        self.file(&format!("{venv}/pyvenv.cfg"), &format!("home = {base}/bin\n"));
        self.file(&format!("{venv}/lib/python3.12/site-packages/a.py"), "");
        self.link(&format!("{venv}/bin/python"), &format!("{base}/bin/python3"))
    }

    fn find(&self, command: &str) -> Result<Program, String> {
        find_for(&self.user, &command.split(' ').map(Into::into).collect::<Vec<_>>(), &[])
    }

    #[track_caller]
    fn gives(&self, command: &str, runs: &str, reads: &str) -> Program {
        let found = self.find(command).unwrap();
        assert_eq!((&*self.short(&found.command), &*self.short(&found.reads)), (runs, reads));
        found
    }

    #[track_caller]
    fn refuses(&self, command: &str, because: &str) {
        let error = self.find(command).unwrap_err();
        assert!(error.contains(because), "{error}");
    }
}

#[test]
fn a_system_program_needs_nothing_and_its_arguments_grant_nothing() {
    let found = Layout::new("~/bin").find("cat notes.txt ~/.ssh").unwrap();
    assert!(found.command[0].ends_with("/bin/cat"));
    assert_eq!(found.command[1..], ["notes.txt", "~/.ssh"]);
    assert!(found.reads.is_empty() && found.path.is_empty());
}

#[test]
fn a_script_is_granted_without_its_neighbours_or_its_data() {
    let home = Layout::new("~/py/bin");
    home.python("~/py").file("~/work/s.py", "").file("~/work/data.py", "");
    let reads = "~/py/bin ~/py/lib ~/work/s.py";
    home.gives(
        "python3 -u -X dev s.py data.py .",
        "~/py/bin/python3.12 -u -X dev ~/work/s.py data.py .",
        reads,
    );
    home.gives("python3 ~/work/../work/s.py", "~/py/bin/python3.12 ~/work/s.py", reads);
    home.gives("python3 -uc pass s.py", "~/py/bin/python3.12 -uc pass s.py", "~/py/bin ~/py/lib");
    assert_eq!(home.short(&home.find("env A=1 python3 s.py").unwrap().reads), reads);
}

#[test]
fn a_tool_in_a_venv_gets_the_venv_and_its_base_python() {
    let home = Layout::new("~/.local/bin");
    home.python("~/pythons/3.12.5").link("~/pythons/3.12", "3.12.5").venv("~/tools/t", "~/pythons/3.12");
    home.file("~/tools/t/bin/t", "#!~/tools/t/bin/python\n").link("~/.local/bin/t", "../../tools/t/bin/t");
    let reads = "~/.local/bin/t ~/pythons/3.12/bin ~/pythons/3.12/lib ~/pythons/3.12.5/bin ~/pythons/3.12.5/lib \
                 ~/tools/t/bin ~/tools/t/lib ~/tools/t/pyvenv.cfg";
    let found = home.gives("t -v", "~/tools/t/bin/t -v", reads);
    assert_eq!(home.short(&found.path[..1]), "~/tools/t/bin");
}

#[test]
fn a_trampoline_leads_to_its_python() {
    for python in
        ["\"~/a v/bin/python\"", "'~/a v/bin/python'", r#""$(dirname -- "$(realpath -- "$0")")"/'python'"#]
    {
        let home = Layout::new("~/a v/bin");
        home.python("~/py").venv("~/a v", "~/py");
        home.file("~/a v/bin/t", &format!("#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n"));
        home.gives("t", "~/a v/bin/t", "~/a v/bin ~/a v/lib ~/a v/pyvenv.cfg ~/py/bin ~/py/lib");
    }
}

#[test]
fn a_python_in_a_shared_prefix_gets_only_its_own_files() {
    let home = Layout::new("~/.local/bin");
    home.python("~/.local").file("~/.local/lib/other/token", "").native("~/.local/bin/other");
    let reads = "~/.local/bin/python3 ~/.local/bin/python3.12 ~/.local/lib/python3.12";
    home.gives("python3", "~/.local/bin/python3.12", reads);
}

#[test]
fn a_script_installed_for_the_user_gets_the_users_packages() {
    let home = Layout::new("~/.local/bin");
    home.python("~/py").file("~/.local/lib/python3.12/site-packages/a.py", "");
    home.file("~/.local/bin/t", "#!~/py/bin/python3\n");
    let reads = "~/.local/bin/t ~/.local/lib/python3.12/site-packages ~/py/bin ~/py/lib";
    assert_eq!(home.short(&[&home.gives("t", "~/.local/bin/t", reads).env["PYTHONUSERBASE"]]), "~/.local");
}

#[test]
fn a_module_in_the_current_folder_is_granted_alone() {
    let home = Layout::new("~/py/bin");
    home.python("~/py").file("~/work/app/__init__.py", "").file("~/work/data/x.csv", "");
    let found =
        home.gives("python3 -m app.cli", "~/py/bin/python3.12 -m app.cli", "~/py/bin ~/py/lib ~/work/app");
    assert_eq!(home.short(&[&found.env["PYTHONPATH"]]), "~/work");
    assert!(home.gives("python3 -mdata", "~/py/bin/python3.12 -mdata", "~/py/bin ~/py/lib").env.is_empty());
}

#[test]
fn a_shim_gives_way_to_the_real_program() {
    let home = Layout::new("~/.pyenv/shims");
    home.python("~/.pyenv/versions/3")
        .file("~/.pyenv/shims/python3", "#!/bin/sh\n")
        .file("~/.pyenv/shims/gone", "#!");
    // A link to `sh` with a script named for its first argument: a file just written may be too busy to run.
    home.link("~/.pyenv/bin/pyenv", "/bin/sh").file("~/work/which", "echo ~/.pyenv/versions/3/bin/$1");
    home.file("~/work/a", "#!/usr/bin/env -S A=1 python3 -u\n")
        .file("~/work/b", "#!~/.pyenv/shims/python3 -u\n");
    let reads = "~/.pyenv/versions/3/bin ~/.pyenv/versions/3/lib";
    let found = home.gives("./a", "~/work/a", &format!("{reads} ~/work/a"));
    assert_eq!(home.short(&found.path), "~/.pyenv/versions/3/bin");
    home.gives("./b", "~/.pyenv/versions/3/bin/python3 -u ~/work/b", &format!("{reads} ~/work/b"));
    home.refuses("gone", "`pyenv which gone` names no program");
}

#[test]
fn a_conda_prefix_is_granted_without_its_settings_or_other_environments() {
    let home = Layout::new("~/conda/bin");
    home.python("~/conda").file("~/conda/conda-meta/history", "").file("~/conda/ssl/cert.pem", "");
    home.file("~/conda/envs/other/x", "").file("~/conda/etc/conda/activate.d/keys.sh", "");
    home.gives("python3", "~/conda/bin/python3.12", "~/conda/bin ~/conda/lib ~/conda/ssl");
}

#[test]
fn a_global_node_package_is_granted_without_the_others() {
    let home = Layout::new("~/nvm/bin");
    home.native("~/nvm/bin/node")
        .file("~/nvm/etc/npmrc", "token")
        .file("~/nvm/lib/node_modules/@a/other/x", "");
    home.file("~/nvm/lib/node_modules/@a/t/cli.js", "#!/usr/bin/env node\n");
    home.link("~/nvm/bin/t", "../lib/node_modules/@a/t/cli.js");
    let reads = "~/nvm/bin/node ~/nvm/bin/t ~/nvm/lib/node_modules/@a/t";
    assert_eq!(home.short(&home.gives("t", "~/nvm/lib/node_modules/@a/t/cli.js", reads).path), "~/nvm/bin");
}

#[test]
fn a_local_node_package_gets_its_hoisted_dependencies() {
    let home = Layout::new("~/n");
    let script = "~/work/node_modules/.pnpm/t@1/node_modules/t/cli.js";
    home.native("~/n/node").file(script, "#!/usr/bin/env node\n");
    home.link("~/work/node_modules/t", ".pnpm/t@1/node_modules/t")
        .link("~/work/node_modules/.bin/npm", "../t/cli.js");
    home.file(
        "~/work/node_modules/.bin/pnpm",
        "#!/bin/sh\nelse\n  exec node  \"$basedir/../t/cli.js\" \"$@\"\nfi\n",
    );
    for command in ["node_modules/.bin/npm", "node_modules/.bin/pnpm"] {
        home.gives(command, script, "~/n/node ~/work/node_modules");
    }
}

#[test]
fn a_node_script_gets_its_projects_packages() {
    let home = Layout::new("~/n");
    home.native("~/n/node").file("~/work/package.json", "").file("~/work/node_modules/a/x", "");
    home.file("~/work/app/package.json", "").file("~/work/app/src/s.js", "").file("~/work/app/.env", "");
    let reads = "~/n/node ~/work/app/package.json ~/work/app/src/s.js ~/work/node_modules";
    home.gives(
        "node --env-file app/.env app/src/s.js",
        "~/n/node --env-file app/.env ~/work/app/src/s.js",
        reads,
    );
}

#[test]
fn a_program_in_a_shared_folder_is_granted_alone() {
    let home = Layout::new("~/.local/bin:~/.cargo/bin");
    home.native("~/.local/bin/uvx")
        .native("~/.local/bin/uv")
        .native("~/.cargo/bin/t")
        .native("~/.cargo/bin/u");
    home.gives("uvx x", "~/.local/bin/uvx x", "~/.local/bin/uv ~/.local/bin/uvx");
    home.gives("t", "~/.cargo/bin/t", "~/.cargo/bin/t");
}

#[test]
fn a_native_program_gets_its_own_libraries_and_no_other_file() {
    let home = Layout::new("~/app/bin");
    home.file("~/app/lib/a.c", "int a(){return 0;}")
        .file("~/app/bin/t.c", "int a(); int main(){return a();}");
    let build = "cc -shared -fPIC lib/a.c -o lib/liba.so && cc bin/t.c -o bin/t -Llib -la '-Wl,-rpath,$ORIGIN/../lib'";
    assert!(
        Command::new("sh").args(["-c", build]).current_dir(home.long("~/app")).status().unwrap().success()
    );
    home.gives("t", "~/app/bin/t", "~/app/bin/t ~/app/lib/liba.so");
    fs::remove_file(home.long("~/app/lib/liba.so")).unwrap();
    home.link("~/app/lib/liba.so", "~/.ssh/id").gives("t", "~/app/bin/t", "~/app/bin/t");
}

#[test]
fn a_shebang_cannot_name_the_users_files() {
    let home = Layout::new("~/bin");
    home.file("~/bin/deploy", "#!/bin/sh\nKEY=1").python("~/py").venv("~/private/.venv", "~/py");
    for (line, because) in [
        ("~/.ssh/id", "not executable"),
        ("~/.ssh", "is a folder"),
        ("~/bin/deploy", "not a native program"),
        ("/usr/bin/env deploy", "not a native program"),
        ("../.ssh/id", "not an absolute path"),
        ("~/private/.venv/bin/python", "not part of that environment"),
    ] {
        home.file("~/work/t", &format!("#!{line}\n")).refuses("./t", because);
    }
    home.file("~/work/t", "#!/usr/bin/env -S sh ~/.ssh/id\n").gives("./t", "~/work/t", "~/work/t");
}

#[test]
fn links_and_settings_in_a_package_cannot_name_the_users_files() {
    let home = Layout::new("~/n");
    home.native("~/n/node").file("~/private/bin/python3", "").file("~/private/lib/python3.12/x", "");
    home.native("~/work/v/bin/python").file("~/work/v/pyvenv.cfg", "home = ~/private/bin\n");
    home.link("~/work/v/lib", "~/.ssh").link("~/work/v/lib64", "~").link("~/work/v/share", "/");
    home.gives("v/bin/python", "~/work/v/bin/python", "~/work/v/bin ~/work/v/pyvenv.cfg");

    home.file("~/work/s.js", "")
        .link("~/work/node_modules", "~/.ssh")
        .link("~/work/package.json", "~/.ssh/id");
    home.gives("node s.js", "~/n/node ~/work/s.js", "~/n/node ~/work/s.js");

    home.file("~/private/settings.py", "").link("~/work/s.py", "~/private/settings.py");
    home.refuses("v/bin/python s.py", "is a link to");
    home.link("~/work/key.js", "~/.ssh/id").refuses("node key.js", "is a link to");
    home.link("~/work/dist", "~/.ssh").refuses("node dist/id", "is a link to");
    home.link("~/work/t", "~/.ssh/id").refuses("./t", "not executable");
    home.link("~/work/m.py", "~/.ssh/id");
    home.gives("v/bin/python -m m", "~/work/v/bin/python -m m", "~/work/v/bin ~/work/v/pyvenv.cfg");
}

#[test]
fn the_users_own_reads_are_granted_by_both_names() {
    let home = Layout::new("~/n");
    home.native("~/n/node").file("~/app/index.js", "").link("~/work/app", "../app");
    let find = |read: &str| find_for(&home.user, &["node".into(), "app".into()], &[read.into()]);
    assert_eq!(home.short(&find("app/").unwrap().reads), "~/app ~/n/node ~/work/app");
    assert!(find("~/absent").unwrap_err().contains("absent: No such file"));
    assert!(find("notes.txt").unwrap_err().contains("add `--read`"));
}

#[test]
fn each_mistake_is_named() {
    let home = Layout::new("~/bin");
    home.file("~/work/old", "#!/no/python\n").file("~/work/dos", "#!/bin/sh\r\n").file("~/work/text", "# x");
    home.link("~/work/dead", "nothing").file("~/node_modules/a/t", "#!~/node_modules/a/t\n");
    home.refuses("absent", "not found on PATH; install it");
    home.refuses("old", "write `./old`");
    home.refuses("./notes.txt", "chmod +x");
    home.refuses("./old", "needs the interpreter /no/python");
    home.refuses("./dos", "Windows line endings");
    home.refuses("./text", "does not start with `#!`");
    home.refuses("./dead", "a link to nothing");
    home.refuses("sh absent.sh", "absent.sh: No such file");
    home.refuses("~/node_modules/a/t", "more than 8 interpreters");
    assert!(find_for(&home.user, &["sh -c true".into()], &[]).unwrap_err().contains("without the quotes"));
    assert!(find_for(&home.user, &[], &[]).unwrap_err().contains("no command"));
}

#[test]
fn a_key_is_no_script() {
    let home = Layout::new("~/bin");
    home.native("~/bin/node")
        .file("~/work/a.js", "")
        .file("~/work/s.js", "")
        .file("~/.ssh/id_ed25519", "key");
    for command in ["node -r ./a.js -r ~/.ssh/id_ed25519 s.js", "sh ~/.ssh/id_ed25519"] {
        assert!(home.find(command).unwrap_err().contains("holds keys"), "{command}");
    }
}
