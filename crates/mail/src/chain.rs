//! Who may write to whom. Each refusal says what would have been valid.

use crate::{Account, Role};

/// The agents of one workspace: shogun, karou and some ashigaru.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Army {
    ashigaru: u16,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChainError {
    #[error("there is no account named {name:?}; the accounts are {valid}")]
    UnknownAccount { name: String, valid: String },
    #[error("there is no agent named {name:?}; the agents are {valid}")]
    UnknownAgent { name: String, valid: String },
    #[error("there is no account named {name:?}; {from} may write to {valid}")]
    UnknownRecipient { from: Account, name: String, valid: String },
    #[error("{from} may not write to {to}; {from} may write to {valid}")]
    OutsideChain { from: Account, to: Account, valid: String },
    #[error("{from} may not interrupt {name:?}; {from} may interrupt {valid}")]
    NotSubordinate { from: Account, name: String, valid: String },
}

impl Army {
    pub fn new(ashigaru: u16) -> Self {
        Self { ashigaru }
    }

    pub fn ashigaru_count(self) -> u16 {
        self.ashigaru
    }

    /// Shogun, karou, then the ashigaru by number.
    pub fn agents(self) -> impl Iterator<Item = Account> {
        [Account::Shogun, Account::Karou]
            .into_iter()
            .chain((1..=self.ashigaru).map(Account::Ashigaru))
    }

    pub fn agents_of(self, role: Role) -> impl Iterator<Item = Account> {
        self.agents().filter(move |agent| agent.role() == Some(role))
    }

    pub fn contains(self, account: Account) -> bool {
        !matches!(account, Account::Ashigaru(number) if number > self.ashigaru)
    }

    pub fn account(self, name: &str) -> Result<Account, ChainError> {
        self.find(name).ok_or_else(|| ChainError::UnknownAccount {
            name: name.to_owned(),
            valid: self.list(|_| true),
        })
    }

    pub fn agent(self, name: &str) -> Result<Account, ChainError> {
        self.find(name).filter(|account| account.is_agent()).ok_or_else(|| {
            ChainError::UnknownAgent { name: name.to_owned(), valid: self.list(Account::is_agent) }
        })
    }

    /// The account called `name`, if `from` may write to it.
    pub fn recipient(self, from: Account, name: &str) -> Result<Account, ChainError> {
        match self.find(name) {
            Some(to) if may_write(from, to) => Ok(to),
            Some(to) => Err(ChainError::OutsideChain { from, to, valid: self.recipients(from) }),
            None => Err(ChainError::UnknownRecipient {
                from,
                name: name.to_owned(),
                valid: self.recipients(from),
            }),
        }
    }

    /// The account called `name`, if `from` may interrupt it.
    pub fn subordinate(self, from: Account, name: &str) -> Result<Account, ChainError> {
        self.find(name).filter(|to| from.commands(*to)).ok_or_else(|| ChainError::NotSubordinate {
            from,
            name: name.to_owned(),
            valid: self.list(|to| from.commands(to)),
        })
    }

    /// Those whom `from` may write to, in words.
    pub fn recipients(self, from: Account) -> String {
        self.list(|to| may_write(from, to))
    }

    fn find(self, name: &str) -> Option<Account> {
        name.parse().ok().filter(|account| self.contains(*account))
    }

    /// Names the chosen accounts, and a long run of ashigaru by its ends.
    fn list(self, chosen: impl Fn(Account) -> bool) -> String {
        const LONGEST_LIST: usize = 10;

        let everyone = [Account::King].into_iter().chain(self.agents());
        let mut names: Vec<_> = everyone.filter(|to| chosen(*to)).map(String::from).collect();
        if names.is_empty() {
            return "nobody".to_owned();
        }
        if names.len() > LONGEST_LIST {
            names.splice(LONGEST_LIST / 2..names.len() - 1, ["…".to_owned()]);
        }
        names.join(", ")
    }
}

fn may_write(from: Account, to: Account) -> bool {
    match (from, to) {
        (_, Account::System) => false,
        (Account::System, _) => true,
        (Account::Ashigaru(a), Account::Ashigaru(b)) => a != b,
        _ => from.commands(to) || from.superior() == Some(to),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chain_links_neighbours_and_lets_the_king_reach_anyone() {
        let army = Army::new(2);
        assert_eq!(army.recipients(Account::King), "shogun, karou, ashigaru1, ashigaru2");
        assert_eq!(army.recipients(Account::Shogun), "king, karou");
        assert_eq!(army.recipients(Account::Karou), "shogun, ashigaru1, ashigaru2");
        assert_eq!(army.recipients(Account::Ashigaru(1)), "karou, ashigaru2");
    }

    #[test]
    fn a_refusal_names_what_is_valid() {
        let army = Army::new(3);
        assert_eq!(
            army.recipient(Account::Karou, "ashigaru9").unwrap_err().to_string(),
            "there is no account named \"ashigaru9\"; \
             karou may write to shogun, ashigaru1, ashigaru2, ashigaru3"
        );
        assert_eq!(
            army.subordinate(Account::Ashigaru(1), "karou").unwrap_err().to_string(),
            "ashigaru1 may not interrupt \"karou\"; ashigaru1 may interrupt nobody"
        );
    }

    #[test]
    fn a_large_army_is_named_by_its_ends() {
        assert_eq!(
            Army::new(200).recipients(Account::Karou),
            "shogun, ashigaru1, ashigaru2, ashigaru3, ashigaru4, …, ashigaru200"
        );
    }
}
