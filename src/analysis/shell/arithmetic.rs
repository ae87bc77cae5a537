//! Shell arithmetic on numbers that may be unknown.

use super::parameter::element;
use super::state::{Outcome, State};
use super::syntax::{Part, name_length};
use super::{Dialect, Shell};
use crate::analysis::engine::{Values, cost};
use crate::model::text::{self, Mark};
use crate::model::{limits, strings};

/// Binary operators from the loosest to the tightest.
const LEVELS: [&str; 11] = ["||", "&&", "|", "^", "&", "== !=", "<= >= < >", "<< >>", "+ -", "* / %", "**"];
/// Every operator, each before any that is a prefix of it.
const OPERATORS: &str =
    "<<= >>= ** ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= + - * / % < > & | ^ =";

type Number = Option<i64>;
/// A variable, and an index into it.
type Place<'e> = (&'e str, Number);

impl Shell<'_, '_> {
    /// Each value of `$((expression))`.
    pub(super) fn calculate(&mut self, expression: &[Part], state: &mut State) -> Values {
        let texts = self.text(expression, state);
        let value = |text: &String| match self.evaluate(text, state) {
            None if self.is_most_cores(text, state) => text::all_cores(),
            number => spelt(number),
        };
        texts.iter().map(value).collect()
    }

    /// Whether an expression is about as large as the number of cores, as `$(nproc) - 1` and `N / 2` are.
    fn is_most_cores(&mut self, expression: &str, state: &State) -> bool {
        let (first, rest) = expression.split_at(expression.find(['+', '-', '*', '/']).unwrap_or(0));
        let change = rest.get(1..).and_then(|change| change.trim().parse::<u8>().ok());
        let value = self.analysis.scalar(&state.process.variables, first.trim());
        change.is_some_and(|change| change <= 2 || !rest.starts_with('/'))
            && text::is_all_cores(value.as_deref().unwrap_or(first).trim())
    }

    pub(super) fn arithmetic_command(&mut self, expression: &[Part], mut state: State) -> Outcome {
        let status = match &self.calculate(expression, &mut state)[..] {
            [only] if text::is_known(only) => Some(only != "0"),
            _ => None,
        };
        Outcome::of(state, status)
    }

    pub(super) fn evaluate(&mut self, expression: &str, state: &mut State) -> Number {
        if expression.trim().is_empty() {
            return Some(0);
        }
        if !self.analysis.spend(cost::STATEMENT + expression.len() * cost::STEP) {
            return None;
        }
        let mut evaluator = Evaluator { shell: self, state, rest: expression, depth: 0, reached: Some(true) };
        let value = evaluator.sequence();
        if evaluator.rest.trim().is_empty() { value } else { None }
    }
}

fn spelt(number: Number) -> String {
    number.map_or_else(|| Mark::Name.into(), |number| number.to_string())
}

struct Evaluator<'e, 's, 'a> {
    shell: &'e mut Shell<'s, 'a>,
    state: &'e mut State,
    rest: &'e str,
    depth: usize,
    /// Whether the operand in hand is evaluated at all, given the conditions before it.
    reached: Option<bool>,
}

impl<'e> Evaluator<'e, '_, '_> {
    fn sequence(&mut self) -> Number {
        let mut value = self.conditional();
        while self.eat(",") {
            value = self.conditional();
        }
        value
    }

    fn conditional(&mut self) -> Number {
        let condition = self.binary(0);
        if !self.eat("?") {
            return condition;
        }
        let then = self.only_if(condition.map(|value| value != 0), Self::conditional);
        self.eat(":");
        let otherwise = self.only_if(condition.map(|value| value == 0), Self::conditional);
        if condition? != 0 { then } else { otherwise }
    }

    fn binary(&mut self, loosest: usize) -> Number {
        let mut left = self.deeper(Self::unary);
        while let Some(operator) = self.operator()
            && let Some(level) = LEVELS.iter().position(|level| strings::is_among(level, operator))
            && level >= loosest
        {
            self.eat(operator);
            let needed = match operator {
                "&&" | "||" => left.map(|left| (left != 0) == (operator == "&&")),
                _ => Some(true),
            };
            let right = self.only_if(needed, |this| this.binary(level + usize::from(operator != "**")));
            left = apply(operator, left, right);
        }
        left
    }

    fn unary(&mut self) -> Number {
        for (operator, change) in [("++", 1), ("--", -1)] {
            if self.eat(operator) {
                let name = self.name();
                let place = self.place(name);
                let value = apply("+", self.load(place), Some(change));
                return self.store(place, value);
            }
        }
        match ["(", "-", "+", "!", "~"].into_iter().find(|prefix| self.eat(prefix)) {
            Some("(") => {
                let value = self.sequence();
                self.eat(")");
                value
            }
            Some("-") => self.deeper(Self::unary).map(i64::wrapping_neg),
            Some("!") => self.deeper(Self::unary).map(|value| i64::from(value == 0)),
            Some("~") => self.deeper(Self::unary).map(|value| !value),
            Some(_) => self.deeper(Self::unary),
            None => self.operand(),
        }
    }

    fn operand(&mut self) -> Number {
        let name = self.name();
        if name.is_empty() {
            let length = self.rest.find(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '#');
            let literal;
            (literal, self.rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
            return number(literal, self.shell.dialect);
        }
        let place = self.place(name);
        let value = self.load(place);
        match self.operator() {
            Some(step @ ("++" | "--")) => {
                self.eat(step);
                self.store(place, apply(&step[..1], value, Some(1)));
                value
            }
            Some(operator) if operator.ends_with('=') && !strings::is_among("== != <= >=", operator) => {
                self.eat(operator);
                let right = self.deeper(Self::conditional);
                self.store(
                    place,
                    if operator == "=" {
                        right
                    } else {
                        apply(&operator[..operator.len() - 1], value, right)
                    },
                )
            }
            _ => value,
        }
    }

    /// Reads the subscript that may follow a name.
    fn place(&mut self, name: &'e str) -> Place<'e> {
        if !self.eat("[") {
            return (name, Some(0));
        }
        let index = self.deeper(Self::sequence);
        self.eat("]");
        (name, index.map(|index| self.shell.counted_from_zero(index)))
    }

    fn load(&mut self, (name, index): Place<'_>) -> Number {
        let (arrays, index) = (self.shell.named(name, self.state), index?);
        match &arrays.iter().flat_map(|array| element(array, Some(index))).collect::<Vec<_>>()[..] {
            [only] => only
                .first()
                .filter(|value| !value.is_empty())
                .map_or(Some(0), |value| number(value.trim(), self.shell.dialect)),
            _ => None,
        }
    }

    fn store(&mut self, (name, index): Place<'_>, value: Number) -> Number {
        if self.reached != Some(false) {
            self.shell.assign_element(
                name,
                &spelt(index),
                Values::only(spelt(self.reached.and(value))),
                self.state,
            );
        }
        value
    }

    fn only_if(&mut self, condition: Option<bool>, inner: impl FnOnce(&mut Self) -> Number) -> Number {
        let outer = self.reached;
        self.reached =
            if [outer, condition].contains(&Some(false)) { Some(false) } else { outer.and(condition) };
        let value = self.deeper(inner);
        self.reached = outer;
        value
    }

    fn deeper(&mut self, inner: impl FnOnce(&mut Self) -> Number) -> Number {
        if self.depth >= limits::NESTING * 2 {
            self.shell.analysis.exceed(limits::Exceeded::Nesting);
            self.rest = "";
            return None;
        }
        self.depth += 1;
        let value = inner(self);
        self.depth -= 1;
        value
    }

    fn name(&mut self) -> &'e str {
        let rest = self.rest.trim_start();
        let name;
        (name, self.rest) = rest.split_at(name_length(rest));
        name
    }

    fn operator(&self) -> Option<&'static str> {
        let rest = Some(self.rest.trim_start()).filter(|rest| !rest.is_empty())?;
        OPERATORS.split(' ').find(|operator| rest.starts_with(operator))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

fn number(literal: &str, dialect: Dialect) -> Number {
    let (digits, radix) = match literal.split_once('#') {
        Some((base, digits)) => (digits, base.parse().ok().filter(|base| (2..=36).contains(base))?),
        None if literal.starts_with("0x") => (&literal[2..], 16),
        None => (literal, if literal.starts_with('0') && dialect == Dialect::Bash { 8 } else { 10 }),
    };
    i64::from_str_radix(digits, radix).ok()
}

fn apply(operator: &str, left: Number, right: Number) -> Number {
    let (a, b) = (left?, right?);
    Some(match operator {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        "**" => a.wrapping_pow(b.try_into().ok()?),
        "<<" => a.wrapping_shl(b as u32),
        ">>" => a.wrapping_shr(b as u32),
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "&&" => (a != 0 && b != 0).into(),
        _ => (a != 0 || b != 0).into(),
    })
}
