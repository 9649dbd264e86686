//! What the address asks to see, and the addresses of other views. All are relative, so an Ingress may add a prefix.

use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct View {
    /// The filter.
    pub q: String,
    pub unit: Option<String>,
    /// Lists the collectors that send where this one does.
    pub like: Option<String>,
    /// Of the list, from 1.
    pub page: Option<usize>,
    /// The viewer may change nothing, and so gets no buttons.
    #[serde(skip)]
    pub is_read_only: bool,
}

impl View {
    pub fn of_unit(id: &str) -> Self {
        Self {
            unit: Some(id.to_owned()),
            ..Self::default()
        }
    }

    pub fn filtered_by(words: &str) -> Self {
        Self {
            q: words.to_owned(),
            ..Self::default()
        }
    }

    pub fn address(&self) -> String {
        match self.query() {
            query if query.is_empty() => "./".to_owned(),
            query => format!("./?{query}"),
        }
    }

    pub fn query(&self) -> String {
        let page = self.page.map(|number| number.to_string());
        let parameters = [
            ("q", Some(&self.q).filter(|words| !words.is_empty())),
            ("unit", self.unit.as_ref()),
            ("like", self.like.as_ref()),
            ("page", page.as_ref()),
        ];
        let given = parameters
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(given).finish()
    }
}
