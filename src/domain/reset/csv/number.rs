//! Whole numbers as a spreadsheet formats them.

const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Whether this is meant as a number, be it a usable one or not.
pub fn is_numeric(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+']);
    digits.starts_with(|first: char| first.is_ascii_digit())
        && digits
            .chars()
            .all(|next| next.is_ascii_digit() || GROUP_MARKS.contains(&next) || "eE+".contains(next))
}

/// Reads `1234567`, `1,234,567`, `1 234 567` and `1234567.00`, or says what is wrong.
pub fn whole_number(text: &str, separator: u8) -> Result<i64, &'static str> {
    if let Some((mantissa, exponent)) = text.split_once(['e', 'E']).filter(|_| is_numeric(text)) {
        return scientific(mantissa, exponent).ok_or(
            "may have lost digits to scientific notation; format its column as text and export it again",
        );
    }
    let whole = match text.rsplit_once(['.', ',']) {
        // Where commas separate the cells, the decimal mark is the point.
        Some((whole, "000")) if whole.len() <= 3 && !(separator == b',' && text.contains(',')) => {
            return Err("could have a decimal mark or a thousands mark");
        }
        Some((whole, zeros)) if zeros.len() != 3 && zeros.bytes().all(|digit| digit == b'0') => whole,
        _ => text,
    };
    let groups: Vec<_> = whole.split(GROUP_MARKS).collect();
    let mut marks = whole.matches(GROUP_MARKS);
    let first_mark = marks.next();
    let in_thousands = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && marks.all(|mark| Some(mark) == first_mark);
    match groups.concat().parse() {
        Ok(number @ 0..) if groups.len() == 1 || in_thousands => Ok(number),
        _ => Err("is not a whole number from 0 up"),
    }
}

/// Only if every digit is written out: `1.234E+03` is, but `1.23E+03` stands for ten numbers.
fn scientific(mantissa: &str, exponent: &str) -> Option<i64> {
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let (digits, rest) = fraction.split_at_checked(exponent.parse().ok()?)?;
    let number = format!("{whole}{digits}").parse().ok();
    number.filter(|number| *number >= 0 && rest.bytes().all(|digit| digit == b'0'))
}
