//! The accounts as text, function by function. It holds colour codes, which the driver strips for a pipe.

use anstyle::{AnsiColor, Style};

use super::{Account, Cost, Line, Tally, visible};
use crate::source::Source;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn listing(accounts: &[Account], source: &Source, path: &str) -> String {
    let (mut text, path) = (String::new(), visible(path));
    for account in accounts.iter().filter(|account| account.has_remarks()) {
        let Account { name, first_line, verdict, .. } = account;
        text += &format!("{path}:{first_line}: {BOLD}{name}{BOLD:#} is {verdict}\n");
        for (&number, line) in &account.lines {
            text += &entry(number, line, &visible(source.line_text(number)));
        }
        text += "\n";
    }
    let Tally { native, guarded, generic } = Tally::of_module(accounts);
    text + &format!("{BOLD}lines{BOLD:#}: {native} native, {guarded} guarded, {generic} generic\n")
}

fn entry(number: u32, line: &Line, code: &str) -> String {
    let (label, colour) = match line.cost {
        Cost::Once => return String::new(),
        Cost::Native => ("native", AnsiColor::Green),
        Cost::Guarded => ("guarded", AnsiColor::Cyan),
        Cost::Generic if line.in_loop => ("generic", AnsiColor::Red),
        Cost::Generic => ("generic", AnsiColor::Yellow),
    };
    let style = colour.on_default();
    let row = format!("{number:>5} {style}{label:<7}{style:#} | {code}");
    if line.cost != Cost::Generic {
        let remarks = line.why.iter().map(|why| format!("  {DIM}<- {why}{DIM:#}"));
        return format!("{row}{}\n", remarks.collect::<String>());
    }
    let why = line.why.iter().take(1).map(|why| format!("{:13} = {style}why{style:#}: {why}\n", ""));
    let help = line.help.iter().map(|help| format!("{:13} = {BOLD}help{BOLD:#}: {help}\n", ""));
    format!("{row}\n{}", why.chain(help).collect::<String>())
}
