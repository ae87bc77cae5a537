//! Statements, and what they bind.

use std::rc::Rc;

use super::tree::Node;
use super::value::{Arguments, Value};
use super::{Jump, Python, State, library};

/// Whether control can reach the next statement.
pub(super) type Continues = bool;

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
                self.class_body(node);
                node.field("name")
                    .into_iter()
                    .for_each(|name| self.bind(self.text(name), Value::Definition(node)));
            }
            "decorated_definition" if let [decorators @ .., definition] = &node.children()[..] => {
                self.statement(*definition);
                // The code's own decorators are taken to leave a function as it is.
                for decorator in decorators.iter().filter_map(|decorator| decorator.first_child()) {
                    if let decorator @ Value::Library(_) = self.evaluate(decorator) {
                        self.call(&decorator, &Arguments::of([Value::Definition(*definition)]));
                    }
                }
            }
            "if_statement" => return self.conditional(node),
            "match_statement" => return self.choose(node),
            "try_statement" => return self.attempt(node),
            kind @ ("for_statement" | "while_statement") => {
                let since = self.jumps.len();
                if kind == "for_statement" {
                    self.for_loop(node)
                } else {
                    self.while_loop(node)
                }
                let broken = self.land(since, Jump::Break);
                let otherwise = node.field("alternative").and_then(|clause| clause.field("body"));
                let ended = otherwise.is_none_or(|body| self.block(body)).then(|| self.state());
                let after = self.merge(ended, broken);
                return self.resume(after);
            }
            "with_statement" if let Some((items, body)) = node.first_child().zip(node.field("body")) => {
                return self.within(&items.children(), body);
            }
            "block" | "ERROR" => return self.block(node),
            "return_statement" | "raise_statement" | "break_statement" | "continue_statement" => {
                let value = node.children().first().map_or(Value::None, |value| self.evaluate(*value));
                if let Some(call) = self.calls.last_mut().filter(|_| node.kind() == "return_statement") {
                    call.returned.push(value);
                }
                self.jump(match node.kind() {
                    "continue_statement" => Jump::Continue,
                    "break_statement" => Jump::Break,
                    "raise_statement" => Jump::Raise,
                    _ => Jump::Return,
                });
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

    /// Runs a class's body. What it assigns becomes attributes, and its methods are looked up when called.
    fn class_body(&mut self, definition: Node<'t>) {
        let Some(body) = definition.field("body").filter(|_| definition.kind() == "class_definition") else {
            return;
        };
        let outer = self.scope();
        let mut attributes = Vec::new();
        for member in body.children().into_iter().filter(|member| !member.kind().ends_with("_definition")) {
            self.nested(|python| python.statement(member));
            let assignment = member.first_child().filter(|first| first.field("right").is_some());
            let name = assignment.and_then(|assignment| assignment.field("left")).map(|name| self.text(name));
            attributes.extend(name.map(|name| (name, self.look_up(name))));
        }
        self.resume(Some(State { scope: outer, ..self.state() }));
        attributes.into_iter().for_each(|(name, value)| self.set_attribute(name, value));
    }

    pub(super) fn set_attribute(&mut self, name: &str, value: Value<'t>) {
        self.analysis.spend(self.scopes[0].len());
        Rc::make_mut(&mut self.scopes[0]).insert(format!(".{name}").into(), value);
    }
}
