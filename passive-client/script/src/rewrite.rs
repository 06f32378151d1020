//! Prints a script again, so that each operation whose cost depends on its operands pays for them
//! first. `a + b` becomes `weigh(a) + weigh(b)`; the functions are in [`builtins`](super::builtins).

use std::collections::{BTreeMap, BTreeSet};

use starlark::codemap::{CodeMap, Span};
use starlark::syntax::AstModule;
use starlark::syntax::ast::{
    Argument, AssignOp, AssignTarget, AstAssignTarget, AstExpr, AstLiteral, AstParameter, AstStmt,
    BinOp, Clause, Expr, ForClause, Parameter, Stmt,
};

use super::values::ATTRIBUTES;

/// The names that the rewritten script uses begin with this, and the script's own may not.
pub const RESERVED: &str = "__vlab";

/// How deep statements and expressions may nest. The compiler recurses that far.
const MAX_DEPTH: usize = 200;
/// A list or tuple that is written out pays if it is longer than this.
const FREE_ITEMS: usize = 16;

pub struct Rewritten {
    pub source: String,
    /// For each of its lines, the script's line, from 1.
    pub lines: Vec<usize>,
    /// The line on which each top-level name is last set.
    pub definitions: BTreeMap<String, usize>,
}

/// A line of the script, and why it cannot be run.
pub struct Refusal(pub usize, pub &'static str);

/// `params` is a dict, as source. It is merged into the script's `params` as soon as that is set,
/// so that a constant derived from it follows too.
pub fn rewrite(module: &AstModule, params: Option<&str>) -> Result<Rewritten, Refusal> {
    // A call may stand above the assignment of its name, so a first printing finds the variables.
    let variables = print(module, params, BTreeSet::new()).variables;
    let printer = print(module, params, variables);
    printer.refusal.map_or(Ok(printer.out), Err)
}

fn print<'a>(
    module: &AstModule,
    params: Option<&'a str>,
    variables: BTreeSet<String>,
) -> Printer<'a> {
    let mut printer = Printer {
        script: module.file_span(module.statement().span).file,
        params,
        out: Rewritten { source: String::new(), lines: vec![1], definitions: BTreeMap::new() },
        variables,
        indent: 0,
        depth: 0,
        is_in_function: false,
        refusal: None,
    };
    printer.statement(module.statement());
    printer.put(
        "
",
    );
    printer
}

struct Printer<'a> {
    script: CodeMap,
    params: Option<&'a str>,
    out: Rewritten,
    /// The names that are bound by anything but `def`. Any other name is a function.
    variables: BTreeSet<String>,
    indent: usize,
    depth: usize,
    is_in_function: bool,
    refusal: Option<Refusal>,
}

/// Whether the value is surely tiny, so that weighing it would only cost time.
fn is_tiny(expression: &AstExpr) -> bool {
    match &expression.node {
        Expr::Literal(_) => expression.span.end().get() - expression.span.begin().get() <= 32,
        Expr::Identifier(name) => is_constant(&name.ident),
        Expr::Dot(_, field) => matches!(field.as_str(), "id" | "n" | "weight" | "max_degree"),
        Expr::Not(_) => true,
        _ => false,
    }
}

/// False if no comparison with the value can set a bool against a number.
fn may_mix_bools(expression: &AstExpr) -> bool {
    match &expression.node {
        Expr::Literal(AstLiteral::String(_)) => false,
        Expr::Identifier(name) => name.ident != "None",
        _ => true,
    }
}

fn is_constant(name: &str) -> bool {
    matches!(name, "None" | "True" | "False")
}

/// The operator of `x op= y`, unless it may change `x` in place.
fn copying(operator: AssignOp) -> Option<BinOp> {
    Some(match operator {
        AssignOp::Add | AssignOp::BitOr => return None,
        AssignOp::Subtract => BinOp::Subtract,
        AssignOp::Multiply => BinOp::Multiply,
        AssignOp::Divide => BinOp::Divide,
        AssignOp::FloorDivide => BinOp::FloorDivide,
        AssignOp::Percent => BinOp::Percent,
        AssignOp::BitAnd => BinOp::BitAnd,
        AssignOp::BitXor => BinOp::BitXor,
        AssignOp::LeftShift => BinOp::LeftShift,
        AssignOp::RightShift => BinOp::RightShift,
    })
}

impl Printer<'_> {
    fn line_of(&self, span: Span) -> usize {
        self.script.find_line(span.begin()) + 1
    }

    fn current_line(&self) -> usize {
        self.out.lines.last().copied().unwrap_or(1)
    }

    fn put(&mut self, text: &str) -> &mut Self {
        self.out.source.push_str(text);
        let line = self.current_line();
        self.out.lines.extend(text.matches('\n').map(|_| line));
        self
    }

    fn new_line(&mut self, span: Span) -> &mut Self {
        self.out.source.push('\n');
        self.out.lines.push(self.line_of(span));
        self.put(&" ".repeat(self.indent))
    }

    fn refuse(&mut self, span: Span, why: &'static str) {
        let line = self.line_of(span);
        self.refusal.get_or_insert(Refusal(line, why));
    }

    fn nested(&mut self, span: Span, print: impl FnOnce(&mut Self)) -> &mut Self {
        if self.depth == MAX_DEPTH {
            self.refuse(span, "statements and expressions are nested too deep");
        } else {
            self.depth += 1;
            print(self);
            self.depth -= 1;
        }
        self
    }

    fn each<T>(&mut self, items: &[T], mut print: impl FnMut(&mut Self, &T)) -> &mut Self {
        for item in items {
            print(self, item);
            self.put(", ");
        }
        self
    }

    /// A name that is being bound.
    fn bound(&mut self, name: &str, span: Span) -> &mut Self {
        if is_constant(name) {
            self.refuse(span, "None, True and False cannot be given another value");
        }
        self.put(name)
    }

    fn variable(&mut self, name: &str, span: Span) -> &mut Self {
        self.variables.insert(name.to_owned());
        self.bound(name, span)
    }

    fn note_definition(&mut self, name: &str, span: Span) {
        if !self.is_in_function {
            self.out.definitions.insert(name.to_owned(), self.line_of(span));
        }
    }

    fn block(&mut self, body: &AstStmt) {
        self.put(":");
        self.indent += 1;
        self.statement(body);
        self.indent -= 1;
    }

    fn statement(&mut self, statement: &AstStmt) {
        self.nested(statement.span, |printer| printer.statement_itself(statement));
    }

    fn statement_itself(&mut self, statement: &AstStmt) {
        let span = statement.span;
        match &statement.node {
            Stmt::Statements(all) => all.iter().for_each(|one| self.statement(one)),
            Stmt::Break => _ = self.new_line(span).put("break"),
            Stmt::Continue => _ = self.new_line(span).put("continue"),
            Stmt::Pass => _ = self.new_line(span).put("pass"),
            Stmt::Return(None) => _ = self.new_line(span).put("return"),
            Stmt::Return(Some(value)) => _ = self.new_line(span).put("return ").group(value),
            Stmt::Expression(value) => _ = self.new_line(span).group(value),
            Stmt::Assign(assign) => {
                self.new_line(span).target(&assign.lhs).put(" = ").group(&assign.rhs);
                if let AssignTarget::Identifier(name) = &assign.lhs.node {
                    self.note_definition(&name.ident, span);
                    if let Some(params) = self.params
                        && name.ident == "params"
                        && !self.is_in_function
                    {
                        self.new_line(span).put("params.update(").put(params).put(")");
                    }
                }
            }
            Stmt::AssignModify(target, operator, value) => self.modify(target, *operator, value),
            Stmt::If(condition, then) => {
                self.new_line(span).put("if ").group(condition).block(then)
            }
            Stmt::IfElse(condition, branches) => {
                self.new_line(span).put("if ").group(condition).block(&branches.0);
                self.new_line(branches.1.span).put("else").block(&branches.1);
            }
            Stmt::For(each) => {
                self.new_line(span).put("for ").target(&each.var);
                self.put(" in ").group(&each.over).block(&each.body);
            }
            Stmt::Def(function) => {
                self.note_definition(&function.name.ident, span);
                self.new_line(span).put("def ").bound(&function.name.ident, span);
                self.put("(").parameters(&function.params).put(")");
                let was_in_function = std::mem::replace(&mut self.is_in_function, true);
                self.block(&function.body);
                self.is_in_function = was_in_function;
            }
            Stmt::Load(_) => self.refuse(span, "a script cannot load another file"),
        }
    }

    fn modify(&mut self, target: &AstAssignTarget, operator: AssignOp, value: &AstExpr) {
        let span = target.span;
        let place = match &target.node {
            AssignTarget::Identifier(name) if !is_constant(&name.ident) => name.ident.as_str(),
            // The target is printed twice, and its parts must be evaluated once.
            AssignTarget::Index(parts) => {
                self.new_line(span).put("__vlab_container = ").group(&parts.0);
                self.new_line(span).put("__vlab_key = (").weighed(&parts.1).put(")");
                "__vlab_container[__vlab_key]"
            }
            _ => return self.refuse(span, "only a variable or an item can be changed"),
        };
        let opening = match copying(operator) {
            None => format!("{place}{operator}(__vlab_added({place}, "),
            Some(BinOp::Multiply) => format!("{place} = (__vlab_times({place}, "),
            Some(operator) => format!("{place} = (__vlab_weigh({place}){operator}__vlab_weigh("),
        };
        self.new_line(span).put(&opening).expression(value).put("))");
    }

    fn target(&mut self, target: &AstAssignTarget) -> &mut Self {
        self.nested(target.span, |printer| match &target.node {
            AssignTarget::Identifier(name) => _ = printer.variable(&name.ident, target.span),
            AssignTarget::Tuple(parts) => {
                printer.put("(").each(parts, |printer, part| _ = printer.target(part)).put(")");
            }
            AssignTarget::Index(parts) => {
                printer.group(&parts.0).put("[").weighed(&parts.1).put("]");
            }
            AssignTarget::Dot(..) => {
                printer.refuse(target.span, "a field cannot be set: step returns the new state");
            }
        })
    }

    fn parameters(&mut self, parameters: &[AstParameter]) -> &mut Self {
        for (index, parameter) in parameters.iter().enumerate() {
            self.put(if index == 0 { "" } else { ", " });
            let span = parameter.span;
            match &parameter.node {
                Parameter::Slash => self.put("/"),
                Parameter::NoArgs => self.put("*"),
                Parameter::Normal(name, _, None) => self.variable(&name.ident, span),
                Parameter::Normal(name, _, Some(default)) => {
                    self.variable(&name.ident, span).put("=").group(default)
                }
                Parameter::Args(name, _) => self.put("*").variable(&name.ident, span),
                Parameter::KwArgs(name, _) => self.put("**").variable(&name.ident, span),
            };
        }
        self
    }

    fn group(&mut self, value: &AstExpr) -> &mut Self {
        self.put("(").expression(value).put(")")
    }

    fn weighed(&mut self, value: &AstExpr) -> &mut Self {
        if is_tiny(value) { self.expression(value) } else { self.put("__vlab_weigh").group(value) }
    }

    /// Only inside brackets, where it may break the line to follow the script's.
    fn expression(&mut self, value: &AstExpr) -> &mut Self {
        if self.line_of(value.span) != self.current_line() {
            self.new_line(value.span);
        }
        self.nested(value.span, |printer| _ = printer.expression_itself(value))
    }

    fn expression_itself(&mut self, value: &AstExpr) -> &mut Self {
        match &value.node {
            Expr::Identifier(name) => self.put(&name.ident),
            Expr::Literal(AstLiteral::Bytes(_) | AstLiteral::Ellipsis) => {
                self.refuse(value.span, "a script has no bytes and no ellipsis");
                self
            }
            Expr::Literal(_) => {
                let text = self.script.source_span(value.span).to_owned();
                self.put(&text)
            }
            Expr::FString(text) => {
                let format = serde_json::Value::from(text.format.as_str()).to_string();
                self.put("__vlab_method(").put(&format).put(", \"format\")(");
                self.each(&text.expressions, |printer, part| _ = printer.expression(part)).put(")")
            }
            Expr::Tuple(items) => self.sequence("(", items, ")"),
            Expr::List(items) => self.sequence("[", items, "]"),
            Expr::Dict(entries) => {
                self.put("{").each(entries, |printer, entry| _ = printer.entry(entry)).put("}")
            }
            Expr::ListComprehension(item, first, rest) => {
                self.put("[").expression(item).clauses(first, rest).put("]")
            }
            Expr::DictComprehension(entry, first, rest) => {
                self.put("{").entry(entry).clauses(first, rest).put("}")
            }
            Expr::Dot(object, name) if ATTRIBUTES.contains(&name.as_str()) => {
                self.group(object).put(".").put(name)
            }
            Expr::Dot(object, name) => {
                self.put("__vlab_method(").expression(object).put(", \"").put(name).put("\")")
            }
            Expr::Call(function, arguments) => {
                self.callee(function);
                self.put("(").each(&arguments.args, |printer, one| printer.argument(one)).put(")")
            }
            Expr::Index(parts) => self.group(&parts.0).put("[").weighed(&parts.1).put("]"),
            Expr::Index2(parts) => {
                self.group(&parts.0).put("[(").weighed(&parts.1).put(", ");
                self.weighed(&parts.2).put(")]")
            }
            Expr::Slice(whole, from, to, stride) => {
                self.put("(").weighed(whole).put(")");
                for (before, bound) in [("[", from), (":", to), (":", stride)] {
                    self.put(before);
                    if let Some(bound) = bound {
                        self.weighed(bound);
                    }
                }
                self.put("]")
            }
            Expr::Lambda(lambda) => {
                self.put("(lambda ").parameters(&lambda.params).put(": ");
                self.expression(&lambda.body).put(")")
            }
            Expr::If(parts) => {
                self.put("(").expression(&parts.1).put(" if ").expression(&parts.0);
                self.put(" else ").expression(&parts.2).put(")")
            }
            Expr::Not(operand) => self.put("(not ").expression(operand).put(")"),
            Expr::Minus(operand) => self.put("(-").weighed(operand).put(")"),
            Expr::Plus(operand) => self.put("(+").weighed(operand).put(")"),
            Expr::BitNot(operand) => self.put("(~").weighed(operand).put(")"),
            Expr::Op(left, operator, right) => {
                self.put("(").binary(left, *operator, right).put(")")
            }
        }
    }

    /// Calling what is no function fails, and the interpreter then prints all of that value.
    fn callee(&mut self, function: &AstExpr) -> &mut Self {
        match &function.node {
            Expr::Dot(list, name) if name.as_str() == "append" => self.group(list).put(".append"),
            Expr::Dot(_, name)
                if !matches!(name.as_str(), "state" | "params" | "neighbors" | "neighbours") =>
            {
                self.group(function)
            }
            Expr::Identifier(name) if !self.variables.contains(&name.ident) => self.group(function),
            _ => self.weighed(function),
        }
    }

    /// A call of one of the functions that stand in for an operator.
    fn operation(&mut self, function: &str, left: &AstExpr, right: &AstExpr) -> &mut Self {
        self.put(function).put("(").expression(left).put(", ").expression(right).put(")")
    }

    fn binary(&mut self, left: &AstExpr, operator: BinOp, right: &AstExpr) -> &mut Self {
        use BinOp::*;
        let sign = operator.to_string();
        match operator {
            Or | And => self.expression(left).put(&sign).expression(right),
            Equal if may_mix_bools(left) && may_mix_bools(right) => {
                self.operation("__vlab_equal", left, right)
            }
            NotEqual if may_mix_bools(left) && may_mix_bools(right) => {
                self.operation("not __vlab_equal", left, right)
            }
            // A comparison ends with the smaller operand, so either may pay for it.
            Equal | NotEqual | Less | Greater | LessOrEqual | GreaterOrEqual => {
                self.expression(left).put(&sign);
                if is_tiny(left) { self.expression(right) } else { self.weighed(right) }
            }
            In => self.operation("__vlab_in", left, right),
            NotIn => self.operation("not __vlab_in", left, right),
            Multiply => self.operation("__vlab_times", left, right),
            Add | Subtract | Percent | Divide | FloorDivide | BitAnd | BitOr | BitXor
            | LeftShift | RightShift => self.weighed(left).put(&sign).weighed(right),
        }
    }

    fn sequence(&mut self, opening: &str, items: &[AstExpr], closing: &str) -> &mut Self {
        self.put(if items.len() > FREE_ITEMS { "__vlab_weigh(" } else { "(" }).put(opening);
        self.each(items, |printer, item| _ = printer.expression(item)).put(closing).put(")")
    }

    /// Even a tiny key pays, for the storage of its entry.
    fn entry(&mut self, (key, value): &(AstExpr, AstExpr)) -> &mut Self {
        self.put("__vlab_weigh").group(key).put(": ").expression(value)
    }

    fn argument(&mut self, argument: &Argument) {
        match argument {
            Argument::Positional(value) => self.expression(value),
            Argument::Named(name, value) => self.put(name).put("=").expression(value),
            Argument::Args(values) => self.put("*").weighed(values),
            Argument::KwArgs(values) => self.put("**").weighed(values),
        };
    }

    fn clauses(&mut self, first: &ForClause, rest: &[Clause]) -> &mut Self {
        self.for_clause(first);
        // The compiler nests each clause in the one before it.
        if rest.len() > MAX_DEPTH {
            self.refuse(first.var.span, "a comprehension has too many clauses");
        }
        for clause in rest {
            match clause {
                Clause::For(each) => self.for_clause(each),
                Clause::If(condition) => self.put(" if ").expression(condition),
            };
        }
        self
    }

    fn for_clause(&mut self, each: &ForClause) -> &mut Self {
        self.put(" for ").target(&each.var).put(" in ").expression(&each.over)
    }
}
