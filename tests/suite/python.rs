//! Long Python programs, of which only the part that can reach an effect is followed.

use crate::common::{SITE, Sandbox};

const GUARDED: &str = "/scratch/alice";

/// Makes a text too long to be followed whole.
fn long(code: &str) -> String {
    format!("{code}\n{}", "unused = len('a long program')\n".repeat(400))
}

/// Runs the first of `files`, each made long. `@` is a guarded directory, and then a harmless one.
fn assert_follows(files: &[(&str, &str)]) {
    for (directory, verdict) in [(GUARDED, "deny"), ("/scratch/alice/proj/tmp", "pass")] {
        let sandbox = Sandbox::new();
        for (name, code) in files {
            sandbox.write(&format!("work/{name}"), long(&code.replace("'@'", &format!("'{directory}'"))));
        }
        let answer = sandbox.hook(&["--policy", SITE], &format!("python3 {}", files[0].0));
        assert!(answer.verdict() == verdict && !answer.stderr.contains("guard."), "{files:?}: {answer:?}");
    }
}

#[test]
fn a_value_or_a_function_may_arrive_by_any_way() {
    let programs = [
        "def apply(f, x): f(x)\napply(shutil.rmtree, '@')",
        "table = {'a': shutil.rmtree}\ntable['a']('@')",
        "def wipe(m): m.rmtree('@')\nwipe(shutil)",
        "import shutil as s\nm = s\nm.rmtree('@')",
        "def add(to): to.append('@')\nall = []\nadd(all)\nfor d in all: shutil.rmtree(d)",
        "def choose():\n  global D\n  D = '@'\nD = 'a'\nchoose()\nshutil.rmtree(D)",
        "def f():\n  d = 'a'\n  def g():\n    nonlocal d\n    d = '@'\n  g()\n  shutil.rmtree(d)\nf()",
        "d = '@'\ndef f(d=d): shutil.rmtree(d)\nf()",
        "class A:\n  def __init__(self, d): self.d = d\nclass B(A):\n  def __init__(self): super().__init__('@')\n\
        shutil.rmtree(B().d)",
        "class A:\n  def __exit__(self, *a): shutil.rmtree('@')\nwith A(): pass",
        "class A:\n  @property\n  def p(self): shutil.rmtree('@')\nA().p",
        "import dataclasses\n@dataclasses.dataclass\nclass A:\n  n: int\n  d: str\nshutil.rmtree(A(1, '@').d)",
        "import types\ntypes.SimpleNamespace(go=shutil.rmtree).go('@')",
        "import os\nenv = os.environ\nenv['D'] = '@'\nos.system('rm -r $D')",
        "def wipe(): shutil.rmtree('@')\nx = f'{ {\"a\": 1}[\"a\"]:#x} {wipe()}'",
        "def a_wipe(): shutil.rmtree('@')\nexec('a_' + 'wipe()')",
        "d = 'a'; x = 1\nif x: y = 2; d = '@'\nshutil.rmtree(d)",
        "def name(): return D\nD = 'a'\nshutil.rmtree(name())\nD = '@'\nshutil.rmtree(name())",
        "def put(d):\n  global D\n  D = d\nput('@')\nD = 'a'\nput('@')\nshutil.rmtree(D)",
    ];
    programs.iter().for_each(|code| assert_follows(&[("a.py", &format!("import shutil\n{code}"))]));
}

#[test]
fn what_holds_an_effect_back_is_followed_too() {
    let programs = [
        "DRY = True\ndef main():\n  if DRY: return\n  shutil.rmtree('/scratch/alice')\nmain()",
        "import os\nfor top, below, files in os.walk('/scratch/alice'):\n  below.clear()",
        "for d in ['/scratch/alice', 'a']:\n  if d != 'a': continue\n  shutil.rmtree(d)",
    ];
    for code in programs {
        assert_follows(&[("a.py", &format!("import shutil\n{code}\nshutil.rmtree('@')"))]);
    }
}

#[test]
fn a_module_may_only_hold_a_value() {
    let delete = "import shutil, settings\nshutil.rmtree(settings.ROOT)";
    assert_follows(&[("a.py", delete), ("settings.py", "ROOT = '@'")]);
    let changed = format!("import setup\n{delete}");
    assert_follows(&[
        ("a.py", &changed),
        ("settings.py", "ROOT = 'a'"),
        ("setup.py", "import settings\nsettings.ROOT = '@'"),
    ]);
    let table = format!("D = '@'\nROOT = {{{}'last': [1, D]}}['last'][1]", "'a': ('b', 2.5),\n".repeat(30));
    assert_follows(&[("a.py", delete), ("settings.py", &table.replace("}[", "}\nROOT = ROOT["))]);
}

#[test]
fn a_module_that_turns_up_late_gets_the_values_that_it_needs() {
    let script = "import sys\nd = '@'\nsys.path.append('far')\nimport late\nlate.wipe(d)";
    assert_follows(&[("a.py", script), ("far/late.py", "import shutil\ndef wipe(d): shutil.rmtree(d)")]);
}

#[test]
fn a_chain_of_calls_may_be_of_any_length() {
    let chain: String = (0..300).map(|at| format!("def f{at}(d): f{}(d)\n", at + 1)).collect();
    assert_follows(&[("a.py", &format!("import shutil\n{chain}def f300(d): shutil.rmtree(d)\nf0('@')"))]);
}

#[test]
fn a_large_project_passes_and_hides_nothing() {
    const MODULES: usize = 200;
    let sandbox = Sandbox::new();
    let class =
        "class C:\n  def run(self, f):\n    return f(self.name.replace('a', 'b'))\nC().run(str)\n".repeat(3);
    // These make the project large.
    for name in ["a", "b", "c"] {
        sandbox.write(&format!("work/big/{name}.py"), format!("'''{}'''", name.repeat(900_000)));
    }
    for at in 0..MODULES {
        sandbox.write(&format!("work/big/m{at}.py"), format!("from . import m{}\n{class}", at + 1));
    }
    sandbox.write("work/big/__init__.py", "from . import m0\nfrom . import a, b, c");
    sandbox.write("work/big/paths.py", format!("ROOT = '{GUARDED}'"));
    sandbox
        .write("work/big/tools.py", "import shutil\nfrom .paths import *\ndef wipe(): shutil.rmtree(ROOT)");
    let last = format!("work/big/m{MODULES}.py");
    sandbox.write(&last, "from .tools import wipe");
    assert_eq!(sandbox.hook(&["--policy", SITE], &"python3 -c 'import big'\n".repeat(5)).verdict(), "pass");
    let called = "python3 -c 'import big; from big import tools; tools.wipe()'";
    sandbox.hook(&["--policy", SITE], called).assert_denied(&["storage.delete"]);
    sandbox.write(&last, "from .tools import wipe\nwipe()");
    sandbox.hook(&["--policy", SITE], "python3 -c 'import big'").assert_denied(&["storage.delete"]);
}
