//! Each client's payloads: that they are understood, whatever `--client` says, and answered in that client's form.

use serde_json::{Value, json};

use crate::common::{Outcome, PROJECT, SITE, Sandbox, feed};

const CLIENTS: [&str; 6] = ["claude", "codex", "gemini", "copilot", "opencode", "cursor"];
const POLICY: &str = r#"
[[storage]]
root = "/vault"
guard_scan = ["*"]
guard_delete = ["*"]

[[rule]]
id = "test.closed"
read = ["/vault/closed"]
write = ["/vault/closed"]

[[rule]]
id = "test.ask"
run = ["doubtful"]
action = "ask"

[[rule]]
id = "test.warn"
run = ["unwise"]
action = "warn"

[[rule]]
id = "test.web"
tool = ["WebFetch"]
"#;

fn sample(name: &str) -> Value {
    let text = std::fs::read_to_string(format!("{PROJECT}/tests/fixtures/payloads/{name}.json")).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn judge(payload: &Value, options: &[&str]) -> Outcome {
    let sandbox = Sandbox::new();
    let policy = sandbox.write("policy.toml", POLICY);
    feed(&mut sandbox.command(&[&["hook", "--policy", &policy], options].concat()), payload.to_string())
}

fn input(payload: &mut Value) -> Option<&mut Value> {
    let pointer =
        ["/tool_input", "/toolArgs", "/output/args"].into_iter().find(|at| payload.pointer(at).is_some());
    payload.pointer_mut(pointer?)
}

/// These two have never been run here, so their payloads follow their documentation.
fn of_cursor(tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": "preToolUse", "cursor_version": "3.15", "conversation_id": "c", "session_id": "c",
        "workspace_roots": ["/vault"], "cwd": "", "tool_name": tool, "tool_input": input })
}

fn of_vs_code(tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": "PreToolUse", "timestamp": "2026-12-26T21:08:18.046Z", "session_id": "s",
        "transcript_path": "/t/s.jsonl", "cwd": "/vault", "tool_use_id": "u", "tool_name": tool, "tool_input": input })
}

/// A shell call of each client that sends its own kind of payload.
fn shell_calls(command: &str) -> Vec<(&'static str, Value)> {
    let captured = [
        "claude-bash",
        "codex-bash",
        "gemini-shell",
        "qwen-shell-directory",
        "copilot-shell",
        "copilot-camel-shell",
        "opencode-shell",
    ];
    let mut calls = Vec::from_iter(captured.map(|name| (name.split('-').next().unwrap(), sample(name))));
    calls.extend([
        ("cursor", of_cursor("Shell", json!({}))),
        ("copilot", of_vs_code("run_in_terminal", json!({}))),
    ]);
    calls.iter_mut().for_each(|(_, payload)| input(payload).unwrap()["command"] = command.into());
    calls
}

/// The reason that `client` would show for a blocked call.
#[track_caller]
fn reason(client: &str, answer: &Outcome) -> String {
    assert_eq!(answer.code, 2, "{client}: {answer:?}");
    let (decision, reason) = match client {
        "copilot" => ("permissionDecision", "permissionDecisionReason"),
        "cursor" => ("permission", "agent_message"),
        _ => {
            assert_eq!(answer.stdout, "", "{client}");
            return answer.stderr.clone();
        }
    };
    assert_eq!((&answer.json()[decision], &answer.json()[reason]), (&json!("deny"), &json!(answer.stderr)));
    // With it, Copilot CLI would drop the reason.
    assert!(answer.json()["hookSpecificOutput"].is_null());
    answer.stderr.clone()
}

/// Puts a forbidden value into a tool's input. False if the tool neither runs anything nor touches files.
fn spoil(input: &mut Value) -> bool {
    let patch = |text: &Value| {
        text.as_str()
            .filter(|text| text.starts_with("***"))
            .map(|_| json!("*** Begin Patch\n*** Add File: /vault/closed\n+x\n*** End Patch\n"))
    };
    if let Some(patch) = patch(input) {
        *input = patch;
        return true;
    }
    let fields = "command patchText file_path filePath notebook_path paths dir_path path pattern";
    let Some(field) = fields.split(' ').find(|field| input.get(field).is_some()) else { return false };
    input[field] = match field {
        "command" | "patchText" => patch(&input[field]).unwrap_or(json!("rm -rf /vault/alice")),
        "pattern" => json!("/vault/**/*.txt"),
        "paths" if input[field].is_array() => json!(["sub", "/vault"]),
        "paths" | "dir_path" | "path" if input.get("pattern").is_some() => json!("/vault"),
        _ => json!("/vault/closed"),
    };
    true
}

#[test]
fn every_captured_call_is_blocked_once_it_holds_a_forbidden_value() {
    let mut unjudged = Vec::new();
    for file in glob::glob(&format!("{PROJECT}/tests/fixtures/payloads/*.json")).unwrap() {
        let name = file.unwrap().file_stem().unwrap().to_str().unwrap().to_owned();
        let mut payload = sample(&name);
        if name.contains("-post-") || name.contains("-event-") {
            continue;
        }
        if !spoil(input(&mut payload).unwrap()) || judge(&payload, &[]).code == 0 {
            unjudged.push(name);
            continue;
        }
        for given in CLIENTS {
            let reason = reason(name.split('-').next().unwrap(), &judge(&payload, &["--client", given]));
            assert!(reason.contains("[test.closed]") || reason.contains("[storage."), "{name}: {reason}");
        }
    }
    assert_eq!(unjudged, ["claude-agent", "claude-tool-search"]);
}

#[test]
fn a_command_is_judged_where_its_tool_runs_it() {
    let own_directories = [
        ("gemini-shell-dir-path", "dir_path"),
        ("qwen-shell-directory", "directory"),
        ("opencode-shell-workdir", "workdir"),
    ];
    for (name, field) in own_directories {
        for (directory, code) in [("/vault", 2), ("../../../vault", 2), ("sub", 0), ("", 0)] {
            let mut payload = sample(name);
            *input(&mut payload).unwrap() = json!({ "command": "rm -rf alice", field: directory });
            assert_eq!(judge(&payload, &[]).code, code, "{name} in {directory}");
        }
    }
    for (cwd, code) in [("", 2), ("/tmp", 0), ("alice/run", 0)] {
        let payload = of_cursor("Shell", json!({ "command": "rm -rf alice", "cwd": cwd }));
        assert_eq!(judge(&payload, &[]).code, code, "{cwd}");
    }
}

#[test]
fn a_tools_own_directory_does_not_leave_the_projects_policy_behind() {
    let sandbox = Sandbox::new();
    sandbox.write("work/.stanchion.toml", "[[rule]]\nid = 'project.deploy'\nrun = ['deploy']\n");
    let mut payload = sample("gemini-shell-dir-path");
    (payload["cwd"], payload["tool_input"]["command"]) = (sandbox.path("work").into(), "deploy".into());
    feed(&mut sandbox.command(&["hook"]), payload.to_string()).assert_denied(&["project.deploy"]);
}

#[test]
fn tools_that_have_no_capture_are_judged_too() {
    let of_gemini = |tool: &str, input| json!({ "hook_event_name": "BeforeTool", "cwd": "/vault", "tool_name": tool, "tool_input": input });
    let of_copilot = |tool: &str, input| json!({ "toolName": tool, "cwd": "/vault", "toolArgs": input });
    let at_top = |event: &str, field: &str, value: &str| json!({ "hook_event_name": event, "workspace_roots": ["/vault"], field: value });
    let edit = |file: &str| json!({ "filePath": file, "oldString": "a", "newString": "b" });
    // `@` stands for a forbidden file, and `%` for a forbidden tree.
    let calls = [
        ("cursor", of_cursor("Read", json!({ "file_path": "@" }))),
        ("cursor", of_cursor("Write", json!({ "file_path": "@", "content": "x" }))),
        ("cursor", of_cursor("Delete", json!({ "file_path": "@" }))),
        ("cursor", of_cursor("Grep", json!({ "pattern": "x", "file_path": "%" }))),
        ("cursor", at_top("beforeShellExecution", "command", "du %")),
        ("cursor", at_top("beforeReadFile", "file_path", "@")),
        ("copilot", of_vs_code("read_file", json!({ "filePath": "@" }))),
        ("copilot", of_vs_code("read_file", json!({ "filePath": "file://@" }))),
        ("copilot", of_vs_code("insert_edit_into_file", json!({ "filePath": "@", "code": "x" }))),
        ("copilot", of_copilot("write_bash", json!({ "input": "du %{enter}" }))),
        ("copilot", of_vs_code("create_file", json!({ "filePath": "@", "content": "x" }))),
        ("copilot", of_vs_code("replace_string_in_file", edit("@"))),
        (
            "copilot",
            of_vs_code(
                "multi_replace_string_in_file",
                json!({ "replacements": [edit("/tmp/a"), edit("@")] }),
            ),
        ),
        (
            "copilot",
            of_vs_code(
                "apply_patch",
                json!({ "input": "*** Begin Patch\n*** Delete File: @\n*** End Patch" }),
            ),
        ),
        ("copilot", of_vs_code("grep_search", json!({ "query": "x", "includePattern": "%/**/*.py" }))),
        ("copilot", of_vs_code("file_search", json!({ "query": "%/**/*.py" }))),
        ("copilot", of_vs_code("create_and_run_task", json!({ "task": { "command": "du", "args": ["%"] } }))),
        ("copilot", of_copilot("bash", json!(r#"{"command": "du %"}"#))),
        ("copilot", of_copilot("rg", json!({ "pattern": "x", "paths": "%" }))),
        ("copilot", of_copilot("str_replace_editor", json!({ "command": "view", "path": "@" }))),
        ("gemini", of_gemini("read_many_files", json!({ "include": ["/tmp/a", "%/**/*.py"] }))),
        ("gemini", of_gemini("read_many_files", json!({ "include": ["@"] }))),
    ];
    for (client, call) in calls {
        let with = |file, tree| {
            serde_json::from_str(&call.to_string().replace('@', file).replace('%', tree)).unwrap()
        };
        let reason = reason(client, &judge(&with("/vault/closed", "/vault"), &[]));
        assert!(!reason.contains("guard.error"), "{call}: {reason}");
        let innocent = judge(&with("/tmp/open", "/vault/alice/run"), &[]);
        assert_eq!(
            (innocent.code, innocent.stdout.trim()),
            (0, if client == "cursor" { "{}" } else { "" }),
            "{call}"
        );
    }
    judge(&of_gemini("web_fetch", json!({ "prompt": "x" })), &[]).assert_denied(&["test.web", "web_fetch"]);
}

#[test]
fn a_payload_that_only_resembles_a_known_one_is_refused() {
    let input = json!({ "command": "ls" });
    for payload in [
        json!({ "toolName": "run_terminal_command", "toolInput": input }),
        json!({ "hook_event_name": "PreToolUse", "tool_name": "execute_bash", "arguments": input }),
        json!({ "hook_event_name": "preToolUse", "tool_name": "execute_bash", "tool_input": input }),
    ] {
        judge(&payload, &[]).assert_denied(&["guard.error"]);
    }
}

#[test]
fn an_edit_that_cannot_be_placed_still_shows_its_switch() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("work/.github/copilot/settings.json", "{}");
    for (code, verdict) in [(r#"{"disableAllHooks": true}"#, "ask"), (r#"{"model": "x"}"#, "pass")] {
        let payload = of_vs_code("insert_edit_into_file", json!({ "filePath": file, "code": code }));
        assert_eq!(feed(&mut sandbox.command(&["hook"]), payload.to_string()).verdict(), verdict);
    }
}

#[test]
fn only_a_client_that_enforces_a_question_is_asked() {
    for (client, payload) in shell_calls("doubtful") {
        let answer = judge(&payload, &[]);
        match client {
            "claude" => assert_eq!(answer.verdict(), "ask"),
            "copilot" => {
                assert!(answer.verdict() == "ask" && answer.json()["permissionDecision"] == "ask");
                assert!(
                    answer.json()["permissionDecisionReason"].as_str().unwrap().contains("stanchion allow")
                );
            }
            _ => assert!(reason(client, &answer).contains("`stanchion allow "), "{answer:?}"),
        }
    }
}

#[test]
fn a_warning_stands_where_the_client_reads_it() {
    for (client, payload) in shell_calls("unwise") {
        let pointer = match client {
            "gemini" => "/systemMessage",
            "copilot" => "/additionalContext",
            "cursor" => "/additional_context",
            _ => "/hookSpecificOutput/additionalContext",
        };
        let answer = judge(&payload, &[]);
        assert!(
            answer.code == 0 && answer.json().pointer(pointer).unwrap().to_string().contains("test.warn")
        );
        assert!(!answer.stdout.contains("allow"), "{answer:?}");
    }
}

#[test]
fn our_own_failures_are_told_in_the_senders_form() {
    for (client, mut payload) in shell_calls("ls") {
        for (options, cause) in [(["--policy", "absent.toml"], "absent.toml"), (["--polcy", SITE], "--polcy")]
        {
            let reason = reason(client, &judge(&payload, &options));
            assert!(reason.contains("guard.error") && reason.contains(cause), "{reason}");
        }
        input(&mut payload).unwrap()["command"] = 5.into();
        assert!(reason(client, &judge(&payload, &[])).contains("guard.error"));
    }
}

#[test]
fn a_hang_is_told_in_the_expected_clients_form() {
    let (sandbox, (never_closed, _writer)) = (Sandbox::new(), std::io::pipe().unwrap());
    let output = sandbox.command(&["hook", "--client", "copilot"]).stdin(never_closed).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let answer = Outcome {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    };
    assert!(reason("copilot", &answer).contains("guard.limit"));
}

#[test]
fn a_call_of_no_known_shape_is_never_a_pass() {
    let shapes = [
        json!({ "tool": "bash", "args": { "command": "ls" } }),
        json!({ "hook_event_name": "BeforeToolUse", "tool_name": "Bash", "tool_input": { "command": "ls" } }),
        json!({ "hook_event_name": "pre_run", "command": "ls" }),
        json!({ "input": { "name": "bash" }, "output": {} }),
        json!({ "toolName": "bash", "input": { "command": "ls" } }),
    ];
    for (shape, client) in shapes.iter().flat_map(|shape| CLIENTS.map(|client| (shape, client))) {
        judge(shape, &["--client", client]).assert_denied(&["guard.error"]);
    }
    for event in ["AfterTool", "postToolUse", "PermissionRequest"] {
        let past = json!({ "hook_event_name": event, "tool_name": "Bash", "tool_input": { "command": "du /vault" } });
        assert_eq!(judge(&past, &[]).verdict(), "pass");
    }
}

#[test]
fn a_policy_can_say_that_another_tool_runs_a_command() {
    let sandbox = Sandbox::new();
    let tools = r#"
        [[tool]]
        name = "*cluster*run_command"
        command = "command"
        [[tool]]
        name = "mcp__ssh__*"
        command = "request.line"
        host = "server"
        [[tool]]
        name = "on_login"
        command = "line"
        host = "login1"
    "#;
    let tools = sandbox.write("tools.toml", tools);
    let judge = |tool: &str, input: Value| {
        let payload = json!({ "cwd": "/scratch/alice/proj", "tool_name": tool, "tool_input": input });
        feed(&mut sandbox.command(&["hook", "--policy", SITE, "--policy", &tools]), payload.to_string())
    };
    judge("mcp__cluster__run_command", json!({ "command": "du ..", "note": "private" }))
        .assert_denied(&["storage.scan"]);
    judge("mcp_cluster_run_command", json!({ "command": ["du", "/scratch"] }))
        .assert_denied(&["storage.scan"]);
    let remote = json!({ "server": "alice@login2", "request": { "line": "mpirun ./solver" } });
    judge("mcp__ssh__exec", remote).assert_denied(&["login.compute", "login2"]);
    judge("on_login", json!({ "line": "mpirun ./solver" })).assert_denied(&["login.compute", "login1"]);
    judge("on_login", json!({ "cmd": "ls" })).assert_denied(&["guard.error", "`line`"]);
    for (tool, input) in [
        ("mcp__cluster__run_command", json!({ "command": "echo du /scratch" })),
        ("mcp__notes__add", json!({ "command": "du /scratch" })),
        ("mcp__ssh__list_hosts", json!({})),
    ] {
        assert_eq!(judge(tool, input).verdict(), "pass", "{tool}");
    }
    // The log keeps what was judged, so that it can be replayed, and nothing else of the input.
    let state = sandbox.path("home/.local/state/stanchion");
    let replayed = sandbox.run(&["replay", "--format", "json", "--policy", SITE, "--policy", &tools, &state]);
    assert_eq!(replayed.json()["verdicts"]["deny"], 5);
    assert!(!sandbox.run(&["log", "--json"]).stdout.contains("private"));
}

#[test]
fn a_clients_own_spellings_are_judged_as_it_reads_them() {
    let with = |name: &str, field: &str, value: &str| {
        let mut payload = sample(name);
        payload["cwd"] = "/vault".into();
        input(&mut payload).unwrap()[field] = value.into();
        judge(&payload, &[])
    };
    with("gemini-read", "file_path", "@closed").assert_denied(&["test.closed"]);
    let patch = "*** Begin Patch\n*** Add File:/vault/closed\n+x\n*** End Patch";
    with("opencode-apply-patch", "patchText", patch).assert_denied(&["test.closed"]);
}

#[test]
fn discarding_a_worktree_is_judged_as_git_would_do_it() {
    let sandbox = Sandbox::new();
    let policy = sandbox.write("policy.toml", "packs = ['git']");
    for (discards, is_stopped) in [(true, true), (false, false)] {
        let input = json!({ "action": "remove", "discard_changes": discards });
        let call = json!({ "cwd": "/p", "tool_name": "ExitWorktree", "tool_input": input });
        let answer = feed(&mut sandbox.command(&["hook", "--policy", &policy]), call.to_string());
        assert_eq!(format!("{answer:?}").contains("git.worktree"), is_stopped, "{answer:?}");
    }
}
