//! What each language calls the functions that matter.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Does {
    /// Runs one text in a shell, or several as a program's words.
    Shell,
    Program,
    Read,
    Write,
    /// Writes its first argument to the file that its second names.
    Save,
    /// Reads, writes or runs, as its mode says.
    Open,
    /// Removes files, or trees if it is told to recurse.
    Remove,
    /// The same for what its patterns match.
    RemoveMatches,
    RemoveTree,
    Move,
    /// Copies a file, or a tree if it is told to recurse.
    CopyFile,
    CopyTree,
    /// Lists a directory, and walks it if it is told to recurse.
    List,
    Walk,
    Glob,
    ChangeDirectory,
}

use Does::{
    ChangeDirectory, CopyFile, CopyTree, Glob, List, Move, Open, Program, Read, Remove, RemoveMatches,
    RemoveTree, Save, Shell, Walk, Write,
};

pub struct Language {
    pub(super) comment: &'static str,
    /// The quotes inside which variables are expanded.
    pub(super) expanding_quotes: &'static str,
    /// Whether backquotes hold a command, and not text.
    pub(super) backquotes_run: bool,
    /// Whether `/.../` can be a regular expression.
    pub(super) has_patterns: bool,
    /// Prefixes that make the next character a quote: for commands, and for other text.
    pub(super) quoting: [&'static str; 2],
    /// Code that holds none of these starts no process, whatever its methods are called.
    pub(super) starts_processes_with: &'static [&'static str],
    /// Whether `'` after a value transposes it, and starts no text.
    pub(super) transposes: bool,
    pub(super) calls: &'static [(&'static str, Does)],
    /// The functions that start workers, and the keywords for their number. With `_`, it needs no keyword.
    pub(super) workers: &'static [(&'static str, &'static str)],
}

const PLAIN: Language = Language {
    comment: "#",
    expanding_quotes: "",
    backquotes_run: false,
    has_patterns: false,
    quoting: ["", ""],
    starts_processes_with: &[""],
    transposes: false,
    calls: &[],
    workers: &[],
};

pub const JAVASCRIPT: Language = Language {
    comment: "//",
    expanding_quotes: "`",
    has_patterns: true,
    starts_processes_with: &["child_process", "Sync", "spawn", "shelljs"],
    calls: &[
        ("exec execSync", Shell),
        ("spawn spawnSync execFile execFileSync", Program),
        ("readFile readFileSync createReadStream readTextFile readTextFileSync", Read),
        ("writeFile writeFileSync appendFile appendFileSync createWriteStream mkdir mkdirSync", Write),
        ("rm rmSync rmdir rmdirSync unlink unlinkSync Deno.remove", Remove),
        ("rimraf rimrafSync rimraf.sync removeSync emptyDirSync", RemoveTree),
        ("rename renameSync", Move),
        ("cp cpSync copyFile copyFileSync", CopyFile),
        ("readdir readdirSync", List),
        ("glob globSync glob.sync", Glob),
        ("chdir", ChangeDirectory),
    ],
    ..PLAIN
};
pub const PERL: Language = Language {
    expanding_quotes: "\"`",
    backquotes_run: true,
    has_patterns: true,
    quoting: ["qx", "q qq qr m s tr y"],
    calls: &[
        ("system exec", Shell),
        ("open", Open),
        ("mkdir make_path mkpath", Write),
        ("unlink", Remove),
        ("rmtree remove_tree", RemoveTree),
        ("rename move", Move),
        ("copy", CopyFile),
        ("find finddepth", Walk),
        ("glob", Glob),
        ("chdir", ChangeDirectory),
    ],
    ..PLAIN
};
pub const RUBY: Language = Language {
    expanding_quotes: "\"`",
    backquotes_run: true,
    has_patterns: true,
    quoting: ["%x", "%q %Q %r"],
    calls: &[
        ("system exec spawn popen", Shell),
        ("File.read File.readlines IO.read", Read),
        ("File.write IO.write mkdir mkdir_p", Write),
        ("open", Open),
        ("rm rm_f unlink File.delete", Remove),
        ("rm_rf rm_r rmtree remove_dir remove_entry remove_entry_secure", RemoveTree),
        ("mv File.rename", Move),
        ("cp", CopyFile),
        ("cp_r", CopyTree),
        ("Find.find", Walk),
        ("glob Dir", Glob),
        ("chdir", ChangeDirectory),
    ],
    ..PLAIN
};
pub const R: Language = Language {
    calls: &[
        ("system", Shell),
        ("system2", Program),
        ("readLines readRDS read.csv read.table readRenviron", Read),
        ("file.create dir.create ggsave", Write),
        ("write.csv write.table write_csv fwrite writeLines saveRDS", Save),
        ("file.remove", Remove),
        ("unlink", RemoveMatches),
        ("dir_delete", RemoveTree),
        ("file.rename", Move),
        ("file.copy", CopyFile),
        ("list.files dir dir_ls", List),
        ("list.dirs", Walk),
        ("Sys.glob", Glob),
        ("setwd", ChangeDirectory),
    ],
    workers: &[
        ("mclapply mcmapply mcMap pvec pbmclapply options install.packages", "mc.cores Ncpus"),
        ("makeCluster makePSOCKcluster makeForkCluster makeClusterPSOCK", "_ spec names nnodes workers"),
        ("registerDoParallel registerDoMC MulticoreParam SnowParam daemons", "_ cores cl workers n"),
        ("setDTthreads blas_set_num_threads omp_set_num_threads setThreadOptions", "_ threads numThreads"),
        ("plan tar_make_future tar_make_clustermq", "workers"),
        ("ranger xgboost xgb.train fread fwrite", "num.threads nthread nThread"),
        ("boot brm stan sampling", "ncpus cores"),
    ],
    ..PLAIN
};
pub const JULIA: Language = Language {
    expanding_quotes: "\"`",
    backquotes_run: true,
    starts_processes_with: &["run", "read", "success", "open", "eachline"],
    calls: &[
        ("read readlines", Read),
        ("write mkdir mkpath touch", Write),
        ("open", Open),
        ("rm", Remove),
        ("mv", Move),
        ("cp", CopyTree),
        ("walkdir", Walk),
        ("cd", ChangeDirectory),
    ],
    workers: &[("addprocs set_num_threads", "_")],
    transposes: true,
    ..PLAIN
};
pub const MATLAB: Language = Language {
    comment: "%",
    transposes: true,
    calls: &[("system unix", Shell), ("delete", RemoveMatches), ("cd", ChangeDirectory)],
    workers: &[("parpool matlabpool maxNumCompThreads parcellfun pararrayfun", "_")],
    ..PLAIN
};
pub(super) const AWK: Language = Language { has_patterns: true, calls: &[("system", Shell)], ..PLAIN };
