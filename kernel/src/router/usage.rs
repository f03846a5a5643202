//! Each agent's account, and the holds that a budget puts on prompts.
//!
//! Under a budget an agent is held from the start of a turn until that turn is counted, so that no queued
//! prompt can slip in between.

use std::collections::{BTreeMap, BTreeSet};

use jiff::ZonedDateTime;
use policy::{
    edit,
    usage::{self, Account},
};
use wire::{
    canvas::Change,
    control::CardRef,
    host::Down,
    ids::{CardId, Name},
    record::{Entry, KERNEL, USER, Verdict},
    time::Time,
    usage::{AgentUsage, Budget, BudgetView, Limit, Meter, Prices, Report, Use, grouped},
    view::AgentStatus,
};

use super::{Effects, Router};
use crate::{log::search, meter, store::Slot};

const COUNTING: &str = "its turn must end and be counted against the budget";
const DAMAGED: &str = "its stored usage is damaged";

#[derive(Default)]
pub(super) struct Books {
    /// Those of removed agents too.
    accounts: BTreeMap<CardId, Account>,
    /// Each workspace's accounts that could not be read. They are not written either, so no restart hides the loss.
    damaged: BTreeMap<Name, BTreeSet<CardId>>,
    pub(super) prices: Prices,
    /// Why a workspace's prompts are held, and when that ends by itself.
    holds: BTreeMap<Name, (String, Option<Time>)>,
}

impl Books {
    fn is_damaged(&self, card: CardId) -> bool {
        self.damaged.values().any(|cards| cards.contains(&card))
    }

    fn next_reset(&self) -> Option<Time> {
        self.holds.values().filter_map(|(_, until)| *until).min()
    }

    fn of(&self, workspace: &Name) -> impl Iterator<Item = (CardId, &Account)> {
        self.accounts.iter().filter(move |(_, it)| it.workspace == *workspace).map(|(id, it)| (*id, it))
    }
}

/// What sets the same budget again.
fn budget_words(budget: Budget) -> String {
    match budget.limit {
        Limit::Usd(usd) => usd.to_string(),
        Limit::Tokens(tokens) => format!("--tokens {tokens}"),
    }
}

/// Where the counting of a running agent stands.
#[derive(Default)]
pub(crate) struct Count {
    /// Rises with each start and each turn.
    turns: u64,
    counted: u64,
    /// A reading is about to begin.
    is_due: bool,
    /// What its host was last told.
    told: Option<String>,
}

impl Router {
    pub(super) fn open_books(&mut self) {
        let store = self.ledger.store.clone();
        let rows = store.all(Slot::Usage).unwrap_or_else(|error| {
            tracing::error!("usage: {error}");
            self.ever_metered().into_keys().map(|card| (card, store.get(card, Slot::Usage).ok())).collect()
        });
        let mut damaged = Vec::new();
        // An account that was closed is stored as nothing.
        for (card, json) in rows.into_iter().filter(|(_, json)| json.as_ref().is_none_or(|it| !it.is_empty()))
        {
            match json.and_then(|json| serde_json::from_slice::<Account>(&json).ok()) {
                Some(account) => drop(self.books.accounts.insert(card, account)),
                None => damaged.push(card),
            }
        }
        let workspaces = if damaged.is_empty() { BTreeMap::new() } else { self.ever_metered() };
        for card in damaged {
            tracing::error!("the stored usage of card {} is damaged", card.0);
            // One that cannot be placed may belong to any budget.
            let may_own = |name: &&Name| match workspaces.get(&card) {
                Some(own) => own == *name,
                None => self.canvas.budget(name).is_some(),
            };
            for workspace in self.canvas.workspaces().filter(may_own) {
                self.books.damaged.entry(workspace.clone()).or_default().insert(card);
            }
        }
        self.set_prices((self.shared.prices)(&self.shared.home));
    }

    /// The workspace of each agent that there has been.
    fn ever_metered(&self) -> BTreeMap<CardId, Name> {
        let changes = search::changes_after(&self.shared.home.log(), 0).unwrap_or_default();
        let logged = changes.iter().filter_map(|change| match change {
            Change::PutCard(card) => Some(&**card),
            _ => None,
        });
        let cards = logged.chain(self.canvas.nodes().map(|node| &node.card));
        let agents = cards.filter(|card| !matches!((self.shared.meter)(card), Meter::Needless));
        agents.map(|card| (card.id, card.workspace.clone())).collect()
    }

    /// From now on, what can still be counted stands for the workspace's damaged accounts.
    fn write_off(&mut self, workspace: &Name) {
        self.books.damaged.remove(workspace).into_iter().flatten().for_each(|card| self.save_account(card));
    }

    pub(crate) fn set_prices(&mut self, prices: Prices) {
        let accounts = self.books.accounts.iter_mut();
        let changed: Vec<_> = accounts.filter_map(|(card, it)| it.price(&prices).then_some(*card)).collect();
        self.books.prices = prices;
        changed.into_iter().for_each(|card| self.save_account(card));
        self.review_budgets();
    }

    fn save_account(&self, card: CardId) {
        if self.books.is_damaged(card) {
            return;
        }
        let json = self.books.accounts.get(&card).and_then(|account| serde_json::to_vec(account).ok());
        if let Err(error) = self.ledger.store.put(Slot::Usage, &[(card, json.unwrap_or_default())]) {
            tracing::warn!("cannot store a card's usage: {error}");
        }
    }

    pub(super) fn meter(&self, card: CardId) -> Meter {
        self.canvas.node(card).map_or(Meter::Needless, |node| (self.shared.meter)(&node.card))
    }

    fn account(&mut self, card: CardId) -> Option<&mut Account> {
        let card = &self.canvas.node(card)?.card;
        let fresh = || Account::new(card.workspace.clone(), card.name.clone(), Time::now());
        Some(self.books.accounts.entry(card.id).or_insert_with(fresh))
    }

    /// The command of a reading that begins now, and the turn that it counts.
    pub(crate) fn begin_reading(&mut self, card: CardId) -> Option<(Vec<String>, u64)> {
        let Meter::Command(mut command) = self.meter(card) else { return None };
        command.push(self.account(card)?.open_from.0.to_string());
        let presence = self.cards.get_mut(&card)?;
        presence.count.is_due = false;
        let is_working = presence.activity.as_ref().is_some_and(|it| it.status == AgentStatus::Working);
        Some((command, presence.count.turns - u64::from(is_working && presence.count.turns > 0)))
    }

    /// `turn` is given with the last part of a reading.
    pub(crate) fn take_reading(
        &mut self,
        card: CardId,
        reading: Result<Vec<Use>, String>,
        turn: Option<u64>,
    ) {
        let Some(account) = self.books.accounts.get_mut(&card) else { return };
        let before = account.clone();
        account.unknown = reading.as_ref().err().map(|why| format!("its logs could not be read: {why}"));
        let added = account.take(reading.unwrap_or_default(), &self.books.prices, &ZonedDateTime::now());
        let entry = Entry::new(&account.name, KERNEL, "usage", Verdict::Allow).within(&account.workspace);
        if *account != before {
            self.save_account(card);
            self.mark_changed();
        }
        if added > 0 {
            self.ledger.note(entry.because(format!("{} more tokens", grouped(added))), &[]);
        }
        if let Some((presence, turn)) = self.cards.get_mut(&card).zip(turn) {
            presence.count.counted = presence.count.counted.max(turn);
        }
        self.review_budgets();
    }

    /// A new host knows of no hold, and what its last one did may not be counted yet.
    pub(super) fn greet_host(&mut self, card: CardId) {
        if let Some(presence) = self.cards.get_mut(&card) {
            presence.count.told = None;
        }
        self.begin_turn(card);
        self.read_soon(card);
    }

    pub(super) fn on_status(&mut self, card: CardId, before: Option<AgentStatus>, now: AgentStatus) {
        match (before, now) {
            _ if before == Some(now) => {}
            (_, AgentStatus::Working) => self.begin_turn(card),
            (Some(AgentStatus::Working | AgentStatus::NeedsInput), _) | (_, AgentStatus::Finished) => {
                self.read_soon(card)
            }
            _ => {}
        }
    }

    fn begin_turn(&mut self, card: CardId) {
        if let (Meter::Command(_), Some(presence)) = (self.meter(card), self.cards.get_mut(&card)) {
            presence.count.turns += 1;
        }
        self.send_hold(card);
    }

    fn read_soon(&mut self, card: CardId) {
        if let (Meter::Command(_), Some(presence)) = (self.meter(card), self.cards.get_mut(&card))
            && !std::mem::replace(&mut presence.count.is_due, true)
        {
            tokio::spawn(meter::read_soon(self.shared.clone(), card));
        }
    }

    /// Why the budget holds this card's prompts.
    pub(super) fn held(&self, card: CardId) -> Option<String> {
        let (reason, _) = self.books.holds.get(&self.canvas.node(card)?.card.workspace)?;
        (!matches!(self.meter(card), Meter::Needless)).then(|| reason.clone())
    }

    fn send_hold(&mut self, card: CardId) {
        let has_budget =
            self.canvas.node(card).and_then(|it| self.canvas.budget(&it.card.workspace)).is_some();
        let (held, outbox) = (self.held(card), self.outbox(card).cloned());
        let (Some(outbox), Some(presence)) = (outbox, self.cards.get_mut(&card)) else { return };
        let count = &mut presence.count;
        let reason = held.or((has_budget && count.counted < count.turns).then(|| COUNTING.into()));
        if count.told != reason {
            count.told.clone_from(&reason);
            outbox.push(Down::Hold(reason));
        }
    }

    fn judge(&self, workspace: &Name) -> Option<BudgetView> {
        let budget = self.canvas.budget(workspace)?;
        let accounts: Vec<_> = self.books.of(workspace).map(|(_, account)| account).collect();
        let mut view = usage::judge(workspace, budget, &accounts, &self.books.prices, &ZonedDateTime::now());
        if self.books.damaged.contains_key(workspace) {
            view.held = Some(format!(
                "the budget of {budget} cannot be checked, as an agent's stored usage is damaged; restore a backup, or go on with what can still be counted: `{}`",
                edit::command(workspace, &format!("budget {}", budget_words(budget)))
            ));
        }
        Some(view)
    }

    /// Holds and releases prompts, as the accounts and the calendar now have it.
    pub(super) fn review_budgets(&mut self) {
        for workspace in self.canvas.workspaces().cloned().collect::<Vec<_>>() {
            let now = self.judge(&workspace).and_then(|budget| Some((budget.held?, budget.resets)));
            let before = match now.clone() {
                Some(hold) => self.books.holds.insert(workspace.clone(), hold),
                None => self.books.holds.remove(&workspace),
            };
            let entry = |op| Entry::new(KERNEL, KERNEL, op, Verdict::Allow).within(&workspace);
            match (&before, &now) {
                (None, Some((reason, _))) => self.ledger.note(entry("budget.hold").because(reason), &[]),
                (Some(_), None) => self.ledger.note(entry("budget.release"), &[]),
                _ => {}
            }
            if before != now {
                self.mark_changed();
            }
        }
        self.wake_by(self.books.next_reset());
        self.cards.keys().copied().collect::<Vec<_>>().into_iter().for_each(|card| self.send_hold(card));
    }

    pub(crate) fn set_budget(&mut self, workspace: Name, budget: Option<Budget>) -> Result<Effects, String> {
        budget.map(usage::check).transpose()?;
        edit::check_workspace(&self.canvas, &workspace)?;
        let reason = budget.map_or("no budget".into(), |budget| budget.to_string());
        let entry = Entry::new(USER, KERNEL, "budget.set", Verdict::Allow).within(&workspace).because(reason);
        let effects = self.commit(entry, Change::PutBudget { workspace: workspace.clone(), budget })?;
        self.write_off(&workspace);
        self.review_budgets();
        Ok(effects)
    }

    /// An agent that cannot be counted leaves a note that the workspace's totals lack its part.
    pub(super) fn close_account(&mut self, card: CardId) {
        if let Meter::Unknown(why) = self.meter(card)
            && let Some(account) = self.account(card)
        {
            account.unknown = Some(why);
            self.save_account(card);
        } else if self.books.accounts.get(&card).is_some_and(|it| it.is_empty() && it.unknown.is_none()) {
            self.books.accounts.remove(&card);
        }
    }

    pub(super) fn close_books(&mut self, workspace: &Name) {
        self.books.holds.remove(workspace);
        self.write_off(workspace);
        for card in self.books.of(workspace).map(|(card, _)| card).collect::<Vec<_>>() {
            self.books.accounts.remove(&card);
            self.save_account(card);
        }
    }

    pub(super) fn total(&self, agents: &[AgentUsage], days: Option<u32>) -> wire::usage::Spans {
        let accounts: Vec<_> = agents.iter().filter_map(|agent| self.books.accounts.get(&agent.id)).collect();
        usage::spans(&accounts, days, &ZonedDateTime::now())
    }

    pub(crate) fn usage(
        &self,
        workspace: Name,
        only: Option<Name>,
        days: Option<u32>,
    ) -> Result<Report, String> {
        edit::check_workspace(&self.canvas, &workspace)?;
        let now = ZonedDateTime::now();
        let mut named: BTreeMap<_, _> = self.books.of(&workspace).map(|(id, it)| (id, &it.name)).collect();
        let agents =
            self.canvas.nodes_in(&workspace).filter(|it| !matches!(self.meter(it.card.id), Meter::Needless));
        named.extend(agents.map(|node| (node.card.id, node.name())));
        let describe = |(id, name): (CardId, &Name)| {
            let account = self.books.accounts.get(&id);
            let unknown = match self.meter(id) {
                Meter::Unknown(why) => Some(why),
                _ if self.books.is_damaged(id) => Some(DAMAGED.into()),
                _ => account.and_then(|account| account.unknown.clone()),
            };
            let is_known = unknown.is_none() || account.is_some_and(|account| !account.is_empty());
            AgentUsage {
                id,
                name: name.clone(),
                removed: self.canvas.node(id).is_none(),
                usage: is_known.then(|| usage::spans(account.as_slice(), days, &now)),
                unknown,
                models: account.map(|account| usage::models(account, days, &now)).unwrap_or_default(),
            }
        };
        let mut agents: Vec<_> = named.into_iter().map(describe).collect();
        let uncounted =
            agents.iter().filter(|it| it.unknown.is_some() && !it.removed).map(|it| it.name.clone());
        let budget =
            self.judge(&workspace).map(|budget| BudgetView { uncounted: uncounted.collect(), ..budget });
        if let Some(name) = only {
            agents.retain(|agent| agent.name == name);
            if agents.is_empty() {
                let card = &edit::find(&self.canvas, &CardRef { workspace, name })?.card;
                return Err(format!("{} is a {} card, and only agents have usage", card.name, card.kind));
            }
        }
        let Prices { as_of, file, problem, .. } = &self.books.prices;
        Ok(Report {
            workspace,
            total: self.total(&agents, days),
            agents,
            budget,
            prices_as_of: as_of.clone(),
            prices_file: file.clone(),
            prices_problem: problem.clone(),
        })
    }
}
