//! Statements: bindings, branches and loops.

use std::rc::Rc;

use super::tree::Node;
use super::value::Value;
use super::{Python, Scope, library};
use crate::analysis::Items;
use crate::effect::Times;
use crate::text;

/// Whether control can reach the next statement.
type Continues = bool;

impl<'t> Python<'_, '_, 't> {
    pub(super) fn block(&mut self, block: Node<'t>) -> Continues {
        self.nested(|python| block.children().into_iter().all(|statement| python.statement(statement)))
    }

    fn statement(&mut self, node: Node<'t>) -> Continues {
        if !self.analysis.spend(10) {
            return false;
        }
        let outer = self.analysis.frame.on_disk.then(|| self.analysis.start_statement());
        let continues = self.execute(node);
        outer.is_some_and(|outer| !self.analysis.finish_statement(outer)) || continues
    }

    fn execute(&mut self, node: Node<'t>) -> Continues {
        match node.kind() {
            "import_statement" | "import_from_statement" => self.import(node),
            "global_statement" => {
                let names: Vec<_> = node.children().into_iter().map(|name| self.text(name)).collect();
                self.calls.last_mut().into_iter().for_each(|call| call.globals.extend(names.iter().take(32)));
            }
            "function_definition" | "class_definition" => {
                self.class_attributes(node);
                node.field("name")
                    .into_iter()
                    .for_each(|name| self.bind(self.text(name), Value::Definition(node)));
            }
            "decorated_definition" => {
                return node.field("definition").is_none_or(|inner| self.statement(inner));
            }
            "if_statement" => return self.conditional(node),
            "try_statement" | "match_statement" => self.attempt(node),
            kind @ ("for_statement" | "while_statement") => {
                if kind == "for_statement" {
                    self.for_loop(node)
                } else {
                    self.while_loop(node)
                }
                if let Some(otherwise) = node.field("alternative").and_then(|clause| clause.field("body")) {
                    self.optionally(otherwise);
                }
            }
            "with_statement" | "block" | "ERROR" => return self.block(node),
            "return_statement" | "raise_statement" | "break_statement" | "continue_statement" => {
                let value = node.children().first().map_or(Value::None, |value| self.evaluate(*value));
                if let Some(call) = self.calls.last_mut().filter(|_| node.kind() == "return_statement") {
                    call.returned.push(value);
                }
                *if node.kind() == "continue_statement" { &mut self.skips } else { &mut self.exits } += 1;
                return false;
            }
            _ => {
                self.evaluate(node);
                return !["sys.exit(", "exit(", "quit("].iter().any(|exit| self.text(node).starts_with(exit));
            }
        }
        true
    }

    fn import(&mut self, node: Node<'t>) {
        let module = node.field("module_name").map(|module| self.text(module));
        for name in node.fields("name") {
            let original = self.text(name.field("name").unwrap_or(name));
            let alias = name.field("alias").map(|alias| self.text(alias));
            let top = original.split('.').next().unwrap_or(original);
            let full = module.map_or_else(
                || alias.map_or(top, |_| original).to_owned(),
                |module| format!("{module}.{original}"),
            );
            self.bind(alias.unwrap_or(top), library::resolve(&full));
        }
        if let Some(module) = module.filter(|_| self.text(node).ends_with('*')) {
            library::members(module).for_each(|(name, full)| self.bind(name, library::resolve(full)));
        }
    }

    pub(super) fn assign(&mut self, target: Node<'t>, value: Value<'t>) {
        match (target.kind(), &target.children()[..]) {
            ("identifier", _) => self.bind(self.text(target), value),
            // An attribute is remembered by its name alone, whatever object holds it.
            ("attribute", [_, name]) => self.set_attribute(self.text(*name), value),
            ("subscript", [container, key]) => {
                let key = self.evaluate(*key);
                match self.evaluate(*container) {
                    Value::Library(name) if &*name == "os.environ" => {
                        self.process.variables.export(&key.string(), &value.string())
                    }
                    Value::Dict(pairs) => self.assign(
                        *container,
                        Value::Dict([&pairs[..], &[key, value]].concat().into()).bounded(),
                    ),
                    _ => {}
                }
            }
            ("as_pattern_target" | "parenthesized_expression", [inner]) => {
                self.nested(|python| python.assign(*inner, value))
            }
            (_, targets) => {
                let items = value.items();
                for (index, target) in targets.iter().enumerate() {
                    let item = items.get(index).filter(|_| items.len() == targets.len()).cloned();
                    self.nested(|python| python.assign(*target, item.unwrap_or_default()));
                }
            }
        }
    }

    fn class_attributes(&mut self, definition: Node<'t>) {
        let body = definition.field("body").filter(|_| definition.kind() == "class_definition");
        for member in
            body.map(Node::children).unwrap_or_default().iter().filter_map(|member| member.first_child())
        {
            if let (Some(name), Some(value)) = (member.field("left"), member.field("right")) {
                let value = self.evaluate(value);
                self.set_attribute(self.text(name), value);
            }
        }
    }

    pub(super) fn set_attribute(&mut self, name: &str, value: Value<'t>) {
        self.analysis.spend(self.scopes[0].len());
        Rc::make_mut(&mut self.scopes[0]).insert(format!(".{name}"), value);
    }

    fn conditional(&mut self, node: Node<'t>) -> Continues {
        let alternatives = node.fields("alternative");
        let (mut arms, mut decided) = (Vec::new(), false);
        for clause in std::iter::once(node).chain(alternatives) {
            let condition = clause.field("condition");
            let truth = condition.map_or(Some(true), |condition| self.evaluate(condition).truth());
            let body = clause.field("consequence").or_else(|| clause.field("body"));
            arms.extend(
                body.filter(|_| truth != Some(false))
                    .map(|body| (condition.filter(|_| truth.is_none()), Some(body))),
            );
            decided = truth == Some(true);
            if decided {
                break;
            }
        }
        arms.extend((!decided).then_some((None, None)));
        // `if wanted(name):` and `if unwanted(name): continue` both leave only some of a listing.
        let tested = node.field("condition");
        self.branches(arms, |python, (condition, body)| {
            condition.or(tested).into_iter().for_each(|tested| python.narrow(tested, condition.is_some()));
            body.is_none_or(|body| python.block(body))
        })
    }

    /// Makes each listing that `condition` looks at stand for some of its entries, given whether it
    /// holds. All the directories, or all but a few names, are as good as all.
    pub(super) fn narrow(&mut self, condition: Node<'t>, holds: bool) {
        let code = self.text(condition);
        let by_kind = ["isdir", "is_dir", "isfile", "is_file", "exists", "islink"]
            .iter()
            .any(|test| code.contains(test) && !code.contains("')") && !code.contains("\")"));
        let has = |signs: &[&str]| signs.iter().any(|sign| code.contains(sign));
        let by_name = has(&["==", "!=", "in ", "swith("]) && !has(&["<", ">"]);
        let excludes = by_name && has(&["!=", "not "]) == holds;
        if (by_kind || excludes) && !has(&[" and ", " or "]) {
            return;
        }
        let listed = |value: &Value<'t>| matches!(value, Value::Text(path) | Value::Path(path) if path.contains([text::STAR, text::ALL]));
        let scope = self.scopes.last().cloned().unwrap_or_default();
        self.analysis.spend(scope.len());
        let names = || code.split(|c: char| !c.is_alphanumeric() && c != '_');
        // An age or a size is seldom compared in the same line that takes it from an entry.
        if has(&["<", ">"]) || names().any(|name| scope.get(name).is_some_and(listed)) {
            scope
                .iter()
                .filter(|(_, value)| listed(value))
                .for_each(|(name, value)| self.bind(name, value.rewritten(&text::narrowed)));
        }
    }

    /// `try` and `match`: any of the blocks may run.
    fn attempt(&mut self, node: Node<'t>) {
        let clauses = if node.kind() == "match_statement" {
            node.field("body").map(Node::children).unwrap_or_default()
        } else {
            node.children()
        };
        for clause in clauses {
            let body = if clause.kind() == "block" { Some(clause) } else { clause.children().pop() };
            let certain = matches!(clause.kind(), "block" | "finally_clause");
            let arms = [body].into_iter().chain((!certain).then_some(None));
            self.branches(arms, |python, body| body.is_none_or(|body| python.block(body)) || certain);
        }
    }

    /// Runs each arm from the same state, and merges the states of those that continue.
    fn branches<T>(
        &mut self,
        arms: impl IntoIterator<Item = T>,
        mut run: impl FnMut(&mut Self, T) -> Continues,
    ) -> Continues {
        let before = self.scopes.last().cloned().unwrap_or_default();
        let (mut after, mut tallies) = (None::<Scope<'t>>, self.analysis.branches());
        for arm in arms {
            let continues = run(self, arm);
            self.analysis.end_branch(&mut tallies);
            let Some(scope) =
                self.scopes.last_mut().map(|scope| std::mem::replace(scope, Rc::clone(&before)))
            else {
                continue;
            };
            match &mut after {
                _ if !continues => {}
                Some(merged)
                    if self.analysis.spend(if Rc::ptr_eq(merged, &scope) { 1 } else { scope.len() * 4 }) =>
                {
                    // Where a name is unbound, using it raises, so only its values elsewhere count.
                    for (name, theirs) in scope.iter() {
                        if merged.get(name) != Some(theirs) {
                            let ours = merged.get(name).cloned();
                            Rc::make_mut(merged).insert(
                                name.clone(),
                                Value::either(ours.into_iter().chain([theirs.clone()])),
                            );
                        }
                    }
                }
                _ => after = Some(scope),
            }
        }
        self.analysis.join_branches(tallies);
        after.zip(self.scopes.last_mut()).map(|(after, scope)| *scope = after).is_some()
    }

    /// Runs a block that may not run. What it binds is kept even if it ends in a jump.
    fn optionally(&mut self, block: Node<'t>) {
        self.branches([Some(block), None], |python, block| {
            block.into_iter().for_each(|block| _ = python.block(block));
            true
        });
    }

    fn for_loop(&mut self, node: Node<'t>) {
        let (Some(target), Some(body)) = (node.field("left"), node.field("body")) else { return };
        let levels =
            body.children().into_iter().filter_map(|statement| self.levels_let_through(statement)).min();
        let items = node
            .field("right")
            .map(|items| self.iterate(levels, |python| python.evaluate(items)))
            .unwrap_or_default();
        let (name, outer) = (self.text(target), self.counters.len());
        let is_range = node.field("right").is_some_and(|items| self.text(items).starts_with("range("));
        let is_tested = is_range && self.text(body).contains(&format!("if {name} "));
        self.counters.extend(is_range.then_some(name));
        self.over(&if is_tested { items.unrolled() } else { items }, target, |python| {
            let skips = python.skips;
            python.block(body) || python.skips > skips
        });
        self.counters.truncate(outer);
    }

    /// How many levels `os.walk` lists with `statement` in the loop over it, if that bounds them.
    fn levels_let_through(&mut self, statement: Node<'t>) -> Option<u32> {
        let empties_directories = |code: &str| {
            let code = code.replace(' ', "");
            !code.contains('\n')
                && (code.ends_with(".clear()")
                    || code.ends_with("[:]=[]")
                    || code.starts_with("del") && code.ends_with("[:]"))
        };
        let Some(test) = statement.field("condition").filter(|_| statement.kind() == "if_statement") else {
            let code = self.text(statement);
            return (code == "break" || empties_directories(code)).then_some(1);
        };
        statement
            .field("consequence")?
            .children()
            .iter()
            .find(|inner| empties_directories(self.text(**inner)))?;
        // As in `if depth >= 1:`, where the start has depth 0.
        let [_, bound] = test.children()[..] else { return None };
        let is_plain = matches!(bound.kind(), "integer" | "identifier" | "attribute");
        let most: u8 = is_plain.then(|| self.evaluate(bound))?.string().parse().ok()?;
        let code = self.text(test);
        code.contains(['>', '=']).then(|| u32::from(most) + if code.contains('=') { 1 } else { 2 })
    }

    /// Evaluates an iterator. If it is a walk, only `levels` of it are wanted.
    pub(super) fn iterate<T>(&mut self, levels: Option<u32>, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.walk_levels, levels);
        let result = evaluate(self);
        self.walk_levels = outer;
        result
    }

    /// Runs `body` with `target` bound to each item. Costly loops take their remaining items at once.
    /// `body` says whether another round may follow. That is heeded for numbers, whose order is certain.
    pub(super) fn over(
        &mut self,
        items: &Value<'t>,
        target: Node<'t>,
        mut body: impl FnMut(&mut Self) -> bool,
    ) {
        let items = items.items();
        let counts =
            |item: &Value<'t>| matches!(item, Value::Number(_)) || item.string().starts_with(text::MANY);
        let kind = if items.iter().all(counts) { Items::Same } else { Items::Different };
        self.nested(|python| {
            python.analysis.begin_loop();
            let mut rest = &items[..];
            while !rest.is_empty() {
                let size = if python.analysis.is_unrolling_costly() { rest.len() } else { 1 };
                let group = rest.split_off(..size).unwrap_or_default();
                let count = group.iter().try_fold(0u64, |sum, item| Some(sum.saturating_add(item.count()?)));
                let goes_on = python.nested(|python| {
                    python.analysis.begin_round(Times::of(count), kind);
                    python.assign(
                        target,
                        Value::either(group.iter().map(|item| item.rewritten(&text::one_of))),
                    );
                    body(python)
                });
                if !goes_on && kind == Items::Same {
                    break;
                }
            }
        });
    }

    /// The body is gone through again only to time its queries.
    fn while_loop(&mut self, node: Node<'t>) {
        let (Some(condition), Some(body)) = (node.field("condition"), node.field("body")) else { return };
        let (start, exits) = (self.analysis.bookmark(), self.exits);
        for _ in 0..3 {
            self.nested(|python| {
                python.analysis.begin_round(Times::Unknown, Items::Same);
                let before = python.evaluate(condition).items();
                python.optionally(body);
                // As in `while pending:`, where listing one directory adds its own.
                if condition.kind() == "identifier" {
                    let mut added = python.evaluate(condition).items();
                    added.retain(|item| !before.contains(item));
                    python.descend_into(&added);
                }
            });
            if !self.analysis.queried_since(&start) {
                break;
            }
        }
        if matches!(self.text(condition), "True" | "1") && self.exits == exits {
            self.analysis.endless_since(&start);
        }
    }
}
