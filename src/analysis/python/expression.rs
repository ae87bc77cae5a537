//! Expressions: literals, operators, subscripts and calls.

use std::borrow::Cow;

use super::argparse::NAMESPACE;
use super::tree::Node;
use super::value::{Arguments, Value};
use super::{Python, library, methods};
use crate::analysis::shell;
use crate::model::{path, text};

impl<'t> Python<'_, '_, 't> {
    pub(super) fn evaluate(&mut self, node: Node<'t>) -> Value<'t> {
        match node.kind() {
            "identifier" if self.analysis.spend(4) => self.look_up(self.text(node)),
            _ => self.nested(|python| python.expression(node).unwrap_or_default()),
        }
    }

    pub(super) fn part(&mut self, node: Node<'t>, name: &str) -> Option<Value<'t>> {
        Some(self.evaluate(node.field(name)?))
    }

    fn expression(&mut self, node: Node<'t>) -> Option<Value<'t>> {
        Some(match node.kind() {
            "integer" | "float" => Value::Number(self.text(node).replace('_', "").parse().ok()?),
            "true" | "false" => Value::Bool(node.kind() == "true"),
            "none" => Value::None,
            "lambda" => Value::Definition(node),
            "string" | "concatenated_string" => self.string(node),
            "list" | "tuple" | "set" | "expression_list" => Value::list(self.arguments(node).positional),
            "dictionary" => {
                let entries = node
                    .children()
                    .into_iter()
                    .filter(|entry| entry.kind() == "pair")
                    .flat_map(Node::children);
                Value::Dict(entries.map(|part| self.evaluate(part)).collect()).bounded()
            }
            "list_comprehension"
            | "set_comprehension"
            | "generator_expression"
            | "dictionary_comprehension" => {
                let (mut items, outer) = (Vec::new(), self.scopes.last()?.clone());
                self.comprehend(node.field("body")?, &node.children()[1..], &mut items);
                *self.scopes.last_mut()? = outer;
                Value::list(items)
            }
            "assignment" | "named_expression" => {
                let value = self.part(node, "right").or_else(|| self.part(node, "value"))?;
                self.assign(node.field("left").or_else(|| node.field("name"))?, value.clone());
                value
            }
            "yield" => {
                self.entered = Some(self.process.directories.clone());
                let value = self.evaluate(node.first_child()?);
                let items =
                    if self.text(node).starts_with("yield from") { value.items() } else { vec![value] };
                self.calls.last_mut()?.yielded.extend(items);
                Value::Unknown
            }
            "as_pattern" => {
                let value = self.evaluate(node.first_child()?);
                self.assign(node.field("alias")?, value);
                Value::None
            }
            "augmented_assignment" => {
                let (left, right) = (self.part(node, "left")?, self.part(node, "right")?);
                // Assigning to `counts[f()]` would call `f` again.
                node.field("left").filter(|target| !target.holds("call"))?;
                let value =
                    self.operate(&left, self.text(node.field("operator")?).trim_end_matches('='), &right);
                self.assign(node.field("left")?, value);
                Value::None
            }
            "binary_operator" | "boolean_operator" | "attribute" | "subscript" | "call" => {
                return self.chain(node);
            }
            "unary_operator" => match (self.text(node.field("operator")?), self.part(node, "argument")?) {
                ("-", Value::Number(number)) => Value::Number(-number),
                ("+", number @ Value::Number(_)) => number,
                _ => Value::Unknown,
            },
            "not_operator" => match self.part(node, "argument")? {
                Value::Succeeded(has) => Value::Succeeded(!has),
                other => Value::Bool(!other.truth()?),
            },
            "comparison_operator" if let [left, right] = node.children()[..] => self.compare(left, right)?,
            "conditional_expression" if let [yes, condition, no] = node.children()[..] => {
                match self.evaluate(condition).truth() {
                    Some(truth) => self.evaluate(if truth { yes } else { no }),
                    None => Value::either([self.evaluate(yes), self.evaluate(no)]),
                }
            }
            kind => {
                let last = node.children().into_iter().map(|child| self.evaluate(child)).last();
                last.filter(|_| matches!(kind, "parenthesized_expression" | "await"))?
            }
        })
    }

    /// Numbers are compared only by way of a loop's counter, since others may not be followed to their end.
    fn compare(&mut self, left: Node<'t>, right: Node<'t>) -> Option<Value<'t>> {
        let (subject, other) = (self.evaluate(left), self.evaluate(right));
        let operator = self.source.get(left.bytes().end..right.bytes().start)?.trim();
        if let (Value::Number(a), Value::Number(b)) = (&subject, &other) {
            let counted = match left.children()[..] {
                [name, step] if step.kind() == "integer" => name,
                _ => left,
            };
            let sign = ["<", "=", ">"][(a.partial_cmp(b)? as isize + 1) as usize];
            let holds = if operator == "!=" { a != b } else { operator.contains(sign) };
            // A number, or a constant's name.
            let is_fixed = !self.text(right).contains(char::is_lowercase);
            let is_certain = self.counters.contains(&self.text(counted))
                && is_fixed
                && text::is_among("< <= == != >= >", operator);
            return is_certain.then_some(Value::Bool(holds));
        }
        let candidates = match operator {
            "==" | "!=" | ">" if subject == Value::EXIT_STATUS && other == Value::Number(0.0) => {
                return Some(Value::Succeeded(operator == "=="));
            }
            "in" | "not in" if subject.known_text().is_some_and(|word| word.starts_with("Submitted")) => {
                return Some(Value::Succeeded(operator == "in"));
            }
            "==" | "!=" => vec![other],
            "in" | "not in" if self.text(right).starts_with("sys.argv") => other.items(),
            _ => return None,
        };
        let is_known = |value: &Value<'t>| value.known_text().is_some();
        (is_known(&subject) && candidates.iter().all(is_known))
            .then(|| Value::Bool(candidates.contains(&subject) == matches!(operator, "==" | "in")))
    }

    /// Evaluates `a.b(c)[d] + e` from the left, without recursing, as such chains get long.
    fn chain(&mut self, node: Node<'t>) -> Option<Value<'t>> {
        let inner = |node: &Node<'t>| {
            let links = matches!(
                node.kind(),
                "binary_operator" | "boolean_operator" | "attribute" | "subscript" | "call"
            );
            node.first_child().filter(|_| links)
        };
        let mut links: Vec<_> = std::iter::successors(Some(node), inner).collect();
        let mut value = self.evaluate(links.pop()?);
        while let Some(link) = links.pop().filter(|_| self.analysis.spend(10)) {
            value = match link.kind() {
                "attribute" if let Some(call) = links.pop_if(|next| next.kind() == "call") => {
                    let (name, arguments) =
                        (self.text(link.field("attribute")?), self.arguments(call.field("arguments")?));
                    let grown = methods::grown(&value, name, &arguments);
                    grown.into_iter().for_each(|list| self.assign(link.first_child().unwrap_or(link), list));
                    value.map(|object| self.method(object, name, &arguments))
                }
                "attribute" => value.map(|object| {
                    self.attribute(object, link.field("attribute").map_or("", |name| self.text(name)))
                }),
                "call" => {
                    let list = link.field("arguments")?;
                    let is_next = value == Value::Library("next".into()) && list.kind() == "argument_list";
                    let arguments = self.iterate(is_next.then_some(1), |python| python.arguments(list));
                    value.map(|callee| self.call(callee, &arguments))
                }
                "subscript" => value.map(|container| self.subscript(container, link).unwrap_or_default()),
                _ => match (self.text(link.field("operator")?), value.truth()) {
                    ("and", Some(false)) | ("or", Some(true)) => value,
                    (operator, _) => {
                        let right = self.part(link, "right")?;
                        self.operate(&value, operator, &right)
                    }
                },
            };
        }
        Some(value)
    }

    pub(super) fn call(&mut self, callee: &Value<'t>, arguments: &Arguments<'t>) -> Value<'t> {
        match callee {
            Value::Definition(definition) => self.call_definition(*definition, arguments),
            Value::Library(name) => {
                self.for_each(arguments, |python, arguments| python.call_library(name, arguments))
            }
            _ => Value::Unknown,
        }
    }

    /// Runs `body` for each set of values that the arguments may have, of which one really happens.
    pub(super) fn for_each(
        &mut self,
        arguments: &Arguments<'t>,
        body: impl Fn(&mut Self, &Arguments<'t>) -> Option<Value<'t>>,
    ) -> Value<'t> {
        let (mut tallies, earlier) = (self.analysis.branches(), self.analysis.last_submission());
        let results = arguments.alternatives().into_iter().map(|arguments| {
            self.analysis
                .spend(20 + arguments.positional.iter().map(|value| 2 + value.size() / 8).sum::<usize>());
            let result = self.nested(|python| body(python, &arguments));
            self.analysis.end_branch(&mut tallies);
            result.unwrap_or_default()
        });
        let result = Value::either(results);
        self.analysis.join_branches(tallies);
        if self.analysis.last_submission() > earlier {
            self.submitted = self.analysis.last_submission();
        }
        result
    }

    fn arguments(&mut self, list: Node<'t>) -> Arguments<'t> {
        let mut arguments = Arguments::default();
        for node in if list.kind() == "generator_expression" { vec![list] } else { list.children() } {
            match node.kind() {
                "keyword_argument" if let [name, value] = node.children()[..] => {
                    arguments.named.push((self.text(name), self.evaluate(value)))
                }
                "list_splat" if let [items] = node.children()[..] => {
                    let items = self.evaluate(items).items();
                    self.analysis.spend(items.len() * 4);
                    arguments.positional.extend(items);
                }
                _ => arguments.positional.push(self.evaluate(node)),
            }
        }
        arguments
    }

    fn comprehend(&mut self, body: Node<'t>, clauses: &[Node<'t>], items: &mut Vec<Value<'t>>) {
        let Some((clause, rest)) = clauses.split_first() else { return items.push(self.evaluate(body)) };
        if let Some(source) = self.part(*clause, "right") {
            self.over(*clause, &source, |python| {
                python.comprehend(body, rest, items);
                true
            });
        } else if clause.first_child().is_none_or(|test| self.evaluate(test).truth() != Some(false)) {
            self.narrow(*clause, true);
            self.nested(|python| python.comprehend(body, rest, items));
        }
    }

    fn string(&mut self, node: Node<'t>) -> Value<'t> {
        let (mut whole, mut prefix) = (None, "");
        for piece in node.children() {
            let next = match piece.kind() {
                "string_start" => {
                    prefix = self.text(piece);
                    continue;
                }
                "string_content" if self.analysis.afford(piece.bytes().len()) => {
                    Value::text(&decoded(self.text(piece), prefix))
                }
                "string" => self.evaluate(piece),
                "interpolation" => {
                    let value = self.part(piece, "expression").unwrap_or_default();
                    let formatted = piece.field("format_specifier").is_some();
                    value.map(|value| {
                        if formatted {
                            Value::Text(text::NAME.to_string().into())
                        } else {
                            Value::text(&value.string())
                        }
                    })
                }
                _ => continue,
            };
            whole = Some(match whole {
                Some(whole) => self.operate(&whole, "+", &next),
                None => next,
            });
        }
        whole.unwrap_or_else(|| Value::text(""))
    }

    fn operate(&mut self, left: &Value<'t>, operator: &str, right: &Value<'t>) -> Value<'t> {
        left.map(|left| right.map(|right| self.operate_on(left, operator, right).unwrap_or_default()))
    }

    fn operate_on(&mut self, left: &Value<'t>, operator: &str, right: &Value<'t>) -> Option<Value<'t>> {
        self.analysis.afford(left.size() + right.size()).then_some(())?;
        Some(match (left, operator, right) {
            (_, "or" | "and", _) => match left.truth() {
                Some(truth) => if truth == (operator == "or") { left } else { right }.clone(),
                None => Value::either([left.clone(), right.clone()]),
            },
            (Value::Number(a), "+", Value::Number(b)) => Value::Number(a + b),
            (Value::Number(a), "-", Value::Number(b)) => Value::Number(a - b),
            (Value::Number(a), "*", Value::Number(b)) => Value::Number(a * b),
            (Value::Number(a), "%", Value::Number(b)) if *b > 0.0 => Value::Number(a.rem_euclid(*b)),
            (Value::Number(a), "**", Value::Number(b)) => Value::Number(a.powf(*b)),
            (Value::List(_), "+", _) | (_, "+", Value::List(_)) => {
                Value::list([left.items(), right.items()].concat())
            }
            (Value::List(items), "-", _) => {
                let dropped = right.items();
                self.analysis.spend(items.len() * dropped.len()).then_some(())?;
                let stays = |item: &&Value<'t>| item.is_listed() || !dropped.contains(item);
                Value::list(items.iter().filter(stays).cloned())
            }
            (Value::Text(_), "+", _) | (_, "+", Value::Text(_)) => {
                Value::text(&(left.string() + &right.string()))
            }
            (Value::Path(_), "/", _) | (_, "/", Value::Path(_) | Value::Text(_)) => {
                Value::Path(methods::joined(&left.string(), &right.string()).into())
            }
            (Value::Text(format), "%", _) => {
                let values =
                    if let Value::List(items) = right { items.to_vec() } else { vec![right.clone()] };
                let words: Vec<_> =
                    std::iter::once(format.to_string()).chain(values.iter().map(Value::string)).collect();
                Value::text(&crate::analysis::programs::printf(self.analysis, &words))
            }
            _ => return None,
        })
    }

    fn subscript(&mut self, container: &Value<'t>, node: Node<'t>) -> Option<Value<'t>> {
        let key_node = node.field("subscript")?;
        let key = self.evaluate(key_node);
        let bounds = self.text(key_node).split_once(':').filter(|_| key_node.kind() == "slice");
        match (container, &key) {
            (Value::Library(name), _) if &**name == "os.environ" => self.environment(&key.string()),
            (Value::Dict(_), _) => container.entry(&key),
            (Value::List(items), _) if items.iter().any(Value::is_listed) => {
                let some = Value::List(items.clone()).rewritten(&text::narrowed);
                if key_node.kind() == "slice" { Some(some) } else { Some(Value::either(some.items())) }
            }
            (Value::List(items), _) if items.iter().any(|item| item.count() > Some(1)) => {
                let number = Value::text(&text::NAME.to_string());
                Some(if bounds.is_some() { Value::list([number]) } else { number })
            }
            (Value::List(items), Value::Number(index)) => items
                .get(if *index < 0.0 { items.len().checked_sub(-index as usize)? } else { *index as usize })
                .cloned(),
            (Value::List(items), _) => Some(Value::list(slice(items, bounds?)?.iter().cloned())),
            (Value::Text(own), _) if own.is_ascii() => {
                Some(Value::text(str::from_utf8(slice(own.as_bytes(), bounds?)?).ok()?))
            }
            _ => None,
        }
    }

    pub(super) fn environment(&self, name: &str) -> Option<Value<'t>> {
        Some(Value::text(&self.analysis.exported(&self.process, name)?))
    }

    pub(super) fn attribute(&mut self, object: &Value<'t>, name: &str) -> Value<'t> {
        use crate::analysis::programs::{directory_of, name_of};
        match (object, name) {
            (Value::Library(module), "argv") if &**module == "sys" => {
                Value::list(self.argv.iter().map(|word| Value::text(word)))
            }
            (Value::Library(module), _) if &**module != NAMESPACE => library::member(module, name),
            (Value::Path(own), "parent") => Value::Path(directory_of(own).into()),
            (Value::Path(own), "parents") => {
                let parents = std::iter::successors(Some(directory_of(own)), |own| Some(directory_of(own)));
                Value::list(parents.take(8).map(|parent| Value::Path(parent.into())))
            }
            (Value::Path(own), "name") if own.contains(text::FRESH) => Value::Text(own.clone()),
            (Value::Path(own), "name") => Value::text(&name_of(own)),
            (Value::Path(own), "stem" | "suffix") if !path::base_name(own).is_empty() => {
                Value::text(&text::NAME.to_string())
            }
            (Value::Path(own), "path") | (Value::Text(own), "text" | "content" | "stdout") => {
                Value::Text(own.clone())
            }
            (Value::Instance(_) | Value::Definition(_) | Value::Library(_), _) => {
                self.scopes[0].get(&*format!(".{name}")).cloned().unwrap_or_default()
            }
            (Value::Unknown, "returncode") => Value::EXIT_STATUS,
            (Value::Unknown, "stdout") => Value::Succeeded(true),
            _ => object.entry(&Value::text(name)).unwrap_or_default(),
        }
    }
}

/// What `content` means in a string that starts with `prefix`.
fn decoded<'c>(content: &'c str, prefix: &str) -> Cow<'c, str> {
    let mut content = Cow::from(content);
    if prefix.contains(['f', 'F']) && content.contains(['{', '}']) {
        content = content.replace("{{", "{").replace("}}", "}").into();
    }
    if prefix.contains(['r', 'R']) || !content.contains('\\') {
        return content;
    }
    let between_backslashes = content.split(r"\\").map(|piece| shell::unescape(&piece.replace("\\\n", "")));
    between_backslashes.collect::<Vec<_>>().join(r"\").into()
}

/// A slice whose bounds are absent or literal.
fn slice<'i, T>(items: &'i [T], (from, to): (&str, &str)) -> Option<&'i [T]> {
    let index = |bound: &str, absent| match bound.trim() {
        "" => Some(absent),
        _ if let Some(back) = bound.strip_prefix('-') => Some(items.len().saturating_sub(back.parse().ok()?)),
        bound => Some(items.len().min(bound.parse().ok()?)),
    };
    Some(items.get(index(from, 0)?..index(to, items.len())?).unwrap_or_default())
}
