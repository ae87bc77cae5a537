//! Statements: bindings, branches, loops and calls of the code's own functions.

use std::rc::Rc;

use tree_sitter::Node;

use super::value::{Arguments, Value};
use super::{Python, Scope, children, field, library};
use crate::analysis::{Items, merge_maps};
use crate::effect::{Step, Times};
use crate::text;

/// Whether control can reach the next statement.
type Continues = bool;

impl<'t> Python<'_, '_, 't> {
    pub(super) fn block(&mut self, block: Node<'t>) -> Continues {
        self.nested(|python| children(block).into_iter().all(|statement| python.statement(statement)))
    }

    fn statement(&mut self, node: Node<'t>) -> Continues {
        if !self.analysis.spend(10) {
            return false;
        }
        match node.kind() {
            "import_statement" | "import_from_statement" => self.import(node),
            "function_definition" | "class_definition" => {
                field(node, "name")
                    .into_iter()
                    .for_each(|name| self.bind(self.text(name), Value::Definition(node)));
            }
            "decorated_definition" => {
                return field(node, "definition").is_none_or(|inner| self.statement(inner));
            }
            "if_statement" => return self.conditional(node),
            "try_statement" | "match_statement" => self.attempt(node),
            "for_statement" => self.for_loop(node),
            "while_statement" => self.while_loop(node),
            "with_statement" | "block" | "ERROR" => return self.block(node),
            "return_statement" | "raise_statement" | "break_statement" | "continue_statement" => {
                let value = children(node).first().map_or(Value::None, |value| self.evaluate(*value));
                if let Some((_, returned)) =
                    self.calls.last_mut().filter(|_| node.kind() == "return_statement")
                {
                    returned.push(value);
                }
                self.exits += usize::from(node.kind() != "continue_statement");
                return false;
            }
            _ => drop(self.evaluate(node)),
        }
        true
    }

    fn import(&mut self, node: Node<'t>) {
        let module = field(node, "module_name").map(|module| self.text(module));
        for name in node.children_by_field_name("name", &mut node.walk()).collect::<Vec<_>>() {
            let original = self.text(field(name, "name").unwrap_or(name));
            let alias = field(name, "alias").map(|alias| self.text(alias));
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
        match (target.kind(), &children(target)[..]) {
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

    pub(super) fn set_attribute(&mut self, name: &str, value: Value<'t>) {
        self.analysis.spend(self.scopes[0].len());
        Rc::make_mut(&mut self.scopes[0]).insert(format!(".{name}"), value);
    }

    fn conditional(&mut self, node: Node<'t>) -> Continues {
        let alternatives = node.children_by_field_name("alternative", &mut node.walk()).collect::<Vec<_>>();
        let (mut arms, mut decided) = (Vec::new(), false);
        for clause in std::iter::once(node).chain(alternatives) {
            let condition = field(clause, "condition");
            let truth = condition.map_or(Some(true), |condition| self.evaluate(condition).truth());
            let body = field(clause, "consequence").or_else(|| field(clause, "body"));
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
        let tested = field(node, "condition");
        self.branches(arms, |python, (condition, body)| {
            let only_some = condition.or(tested.filter(|_| body.is_none()));
            only_some.into_iter().for_each(|condition| python.narrow(condition));
            body.is_none_or(|body| python.block(body))
        })
    }

    /// Makes each listing that `condition` looks at stand for some of its entries, not for all.
    pub(super) fn narrow(&mut self, condition: Node<'t>) {
        let code = self.text(condition);
        let by_kind = ["isdir", "is_dir", "isfile", "is_file", "exists", "islink"]
            .iter()
            .any(|test| code.contains(test));
        if by_kind && !code.contains(" and ") {
            return;
        }
        let listed = |value: &Value<'t>| matches!(value, Value::Text(path) | Value::Path(path) if path.contains([text::STAR, text::ALL]));
        let scope = self.scopes.last().cloned().unwrap_or_default();
        self.analysis.spend(scope.len());
        let names = || code.split(|c: char| !c.is_alphanumeric() && c != '_');
        if names().any(|name| scope.get(name).is_some_and(listed)) {
            scope
                .iter()
                .filter(|(_, value)| listed(value))
                .for_each(|(name, value)| self.bind(name, value.rewritten(&text::narrowed)));
        }
    }

    /// `try` and `match`: any of the blocks may run.
    fn attempt(&mut self, node: Node<'t>) {
        let clauses = if node.kind() == "match_statement" {
            field(node, "body").map(children).unwrap_or_default()
        } else {
            children(node)
        };
        for clause in clauses {
            let body = if clause.kind() == "block" { Some(clause) } else { children(clause).pop() };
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
                    merge_maps(merged, &scope, |ours, theirs| {
                        *ours = Value::either([ours.clone(), theirs.clone()])
                    });
                }
                _ => after = Some(scope),
            }
        }
        self.analysis.join_branches(tallies);
        after.zip(self.scopes.last_mut()).map(|(after, scope)| *scope = after).is_some()
    }

    fn for_loop(&mut self, node: Node<'t>) {
        let (Some(target), Some(body)) = (field(node, "left"), field(node, "body")) else { return };
        let items = field(node, "right").map(|items| self.evaluate(items)).unwrap_or_default();
        self.over(&items, target, |python| _ = python.block(body));
    }

    /// Runs `body` with `target` bound to each item. Costly loops take their remaining items at once.
    pub(super) fn over(&mut self, items: &Value<'t>, target: Node<'t>, mut body: impl FnMut(&mut Self)) {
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
                python.nested(|python| {
                    python.analysis.begin_round(Times::of(count), kind);
                    python.assign(
                        target,
                        Value::either(group.iter().map(|item| item.rewritten(&text::one_of))),
                    );
                    body(python);
                });
            }
        });
    }

    /// The body is gone through again only to time its queries.
    fn while_loop(&mut self, node: Node<'t>) {
        let (Some(condition), Some(body)) = (field(node, "condition"), field(node, "body")) else { return };
        let (start, exits) = (self.analysis.bookmark(), self.exits);
        for _ in 0..3 {
            self.nested(|python| {
                python.analysis.begin_round(Times::Unknown, Items::Same);
                python.evaluate(condition);
                python.branches([true, false], |python, runs| !runs || python.block(body) || runs);
            });
            if !self.analysis.queried_since(&start) {
                break;
            }
        }
        if matches!(self.text(condition), "True" | "1") && self.exits == exits {
            self.analysis.endless_since(&start);
        }
    }

    /// Calls a function or lambda, or makes an instance of a class.
    pub(super) fn call_definition(&mut self, definition: Node<'t>, arguments: &Arguments<'t>) -> Value<'t> {
        if definition.kind() == "class_definition" {
            self.call_method(definition, "__init__", arguments);
            return Value::Instance(definition);
        }
        let recursive = self.calls.iter().any(|(running, _)| *running == definition);
        let Some(body) = field(definition, "body").filter(|_| !recursive) else { return Value::Unknown };
        // A nested function sees the names of the one around it.
        let encloses = |(outer, _): &(Node<'t>, _)| outer.byte_range().contains(&definition.start_byte());
        let mut scope = self
            .scopes
            .last()
            .filter(|_| self.calls.last().is_some_and(encloses))
            .cloned()
            .unwrap_or_default();
        for (index, parameter) in
            field(definition, "parameters").map(children).unwrap_or_default().into_iter().enumerate()
        {
            let name =
                self.text(field(parameter, "name").or_else(|| parameter.named_child(0)).unwrap_or(parameter));
            let value = match arguments.get(index, name) {
                _ if parameter.kind() == "list_splat_pattern" => {
                    Value::list(arguments.positional.iter().skip(index).cloned())
                }
                Some(given) => given.clone(),
                None => field(parameter, "value").map(|default| self.evaluate(default)).unwrap_or_default(),
            };
            Rc::make_mut(&mut scope).insert(name.to_owned(), value);
        }
        let name = field(definition, "name").map_or("lambda", |name| self.text(name));
        self.scopes.push(scope);
        self.calls.push((definition, Vec::new()));
        let exits = self.exits;
        let result = self.nested(|python| {
            python.analysis.frame.route = python.analysis.frame.route.then(Step::Named(format!("{name}()")));
            if body.kind() == "block" {
                python.block(body).then_some(Value::None)
            } else {
                Some(python.evaluate(body))
            }
        });
        self.exits = exits;
        self.scopes.pop();
        Value::either(self.calls.pop().into_iter().flat_map(|(_, returned)| returned).chain(result))
    }

    pub(super) fn call_method(
        &mut self,
        class: Node<'t>,
        name: &str,
        arguments: &Arguments<'t>,
    ) -> Value<'t> {
        let members = field(class, "body").map(children).unwrap_or_default();
        self.analysis.spend(members.len() * 2);
        let mut definitions = members.into_iter().map(|member| field(member, "definition").unwrap_or(member));
        let Some(method) =
            definitions.find(|member| field(*member, "name").is_some_and(|own| self.text(own) == name))
        else {
            return Value::Unknown;
        };
        let mut arguments = arguments.clone();
        let first = field(method, "parameters").and_then(|parameters| parameters.named_child(0));
        if first.is_some_and(|first| matches!(self.text(first), "self" | "cls")) {
            arguments.positional.insert(0, Value::Instance(class));
        }
        self.nested(|python| python.call_definition(method, &arguments))
    }
}
