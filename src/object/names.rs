//! Kubernetes' rules for names, and ways to fit them without letting two names meet.

use super::digest::Digest;

pub const LABEL_LIMIT: usize = 63;
pub const SUBDOMAIN_LIMIT: usize = 253;

/// The operator's names within a pod.
pub const COLLECTOR_CONTAINER: &str = "otc-container";
pub const ALLOCATOR_CONTAINER: &str = "ta-container";
pub const CONFIG_VOLUME: &str = "otc-internal";

fn is_word(text: &str, letter: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let alphanumeric = |byte: &u8| letter(byte) || byte.is_ascii_digit();
    let bytes = text.as_bytes();
    bytes.first().is_some_and(alphanumeric)
        && bytes.last().is_some_and(alphanumeric)
        && bytes
            .iter()
            .all(|byte| alphanumeric(byte) || inner.contains(byte))
}

/// A DNS label, such as a namespace's name.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= LABEL_LIMIT && is_word(text, u8::is_ascii_lowercase, b"-")
}

/// A DNS subdomain, which is what most objects are named by.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= SUBDOMAIN_LIMIT
        && text
            .split('.')
            .all(|part| is_word(part, u8::is_ascii_lowercase, b"-"))
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= LABEL_LIMIT && is_word(text, u8::is_ascii_alphabetic, b"-_."))
}

/// The key of a label or an annotation.
pub fn is_qualified(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("a", text));
    is_subdomain(prefix) && !name.is_empty() && is_label_value(name)
}

/// The name of a container's port.
pub fn is_port_name(text: &str) -> bool {
    text.len() <= 15
        && is_dns_label(text)
        && !text.contains("--")
        && text.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// A name that can stand in a URL's path, which is all that Kubernetes asks of every kind.
pub fn is_path_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && text.len() <= SUBDOMAIN_LIMIT
        && !text
            .contains(|character: char| character.is_control() || matches!(character, '/' | '%'))
}

/// `stem` and `suffix` joined. If that is past `limit`, or `stem` is only a lossy spelling of `original`, the stem
/// is cut and gets a hash of `original`.
fn fit(original: &str, stem: &str, suffix: &str, limit: usize) -> String {
    if stem == original && stem.len() + suffix.len() <= limit {
        return format!("{stem}{suffix}");
    }
    let hash = Digest::of(original.as_bytes()).short();
    let room = stem.floor_char_boundary(limit.saturating_sub(suffix.len() + hash.len() + 1));
    format!(
        "{}-{hash}{suffix}",
        stem[..room].trim_end_matches(['-', '.'])
    )
}

/// A name of at most `limit` characters that is valid for any kind, Services included.
pub fn object_name(name: &str, suffix: &str, limit: usize) -> String {
    let lead = if name.starts_with(|first: char| first.is_ascii_digit()) {
        "c"
    } else {
        ""
    };
    let stem = format!("{lead}{}", name.replace('.', "-"));
    fit(name, &stem, suffix, limit)
}

/// `text`, which is made of a label value's characters, cut to a label value's length.
pub fn label_value(text: &str) -> String {
    fit(text, text, "", LABEL_LIMIT)
}

/// A name outside the owner's namespace. The hash keeps `a-b`/`c` apart from `a`/`b-c`.
pub fn cluster_name(namespace: &str, name: &str, suffix: &str) -> String {
    let original = format!("{namespace}/{name}");
    let stem = format!("{namespace}-{name}");
    fit(&original, &stem, suffix, SUBDOMAIN_LIMIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_names_stay_and_awkward_ones_stay_apart() {
        assert_eq!(
            object_name("gateway", "-collector", 63),
            "gateway-collector"
        );
        let long = "a".repeat(59);
        let names = [
            "a.b",
            "a-b",
            "9lives",
            &format!("{long}x"),
            &format!("{long}y"),
        ];
        let fitted = names.map(|name| object_name(name, "-collector-monitoring", 63));
        for (index, name) in fitted.iter().enumerate() {
            assert!(
                is_dns_label(name) && name.starts_with(char::is_alphabetic),
                "{name}"
            );
            assert!(!fitted[..index].contains(name), "{name}");
        }
        assert_ne!(cluster_name("a-b", "c", ""), cluster_name("a", "b-c", ""));
    }
}
