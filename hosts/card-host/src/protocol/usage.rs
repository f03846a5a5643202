//! What connected agents have used. A figure that is not known is null, and never 0.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wire::{
    ask::Ask,
    host::Peer,
    time::Time,
    usage::{READING_REQUESTS, Report, Spans, Tokens, Totals, Use},
    view::AgentStatus,
};

use super::{
    Protocol,
    agents::{History, Turn, harness},
    envelope::Request,
    error::{Answer, Code, Reply, result},
    kernel::parse,
};

/// Past so many requests, the figures are said to be unreadable.
const REQUESTS: usize = 50_000;
/// A timeline has the latest so many.
const TIMELINE: usize = 2000;
const DAY_MS: u64 = 86_400_000;

/// What the kernel adds to its report.
#[derive(serde::Deserialize)]
struct Day {
    midnight: Time,
}

struct Query {
    request: u64,
    agent: Peer,
    since: u64,
    until: u64,
    /// What it adds to the common part of the result. Without uses, they could not be read.
    describe: fn(&Query, Option<&[Use]>, Option<&History>) -> Value,
}

impl Query {
    /// The part of a span that is asked about.
    fn within(&self, from: u64, to: Option<u64>) -> Option<(u64, u64)> {
        Some((from.max(self.since), to.unwrap_or(u64::MAX).min(self.until))).filter(|(from, to)| from <= to)
    }

    fn turns(&self, history: &History) -> Vec<(u64, Turn)> {
        let begin = history.0.front().map_or(0, |(_, from)| *from);
        let turns = history.turns().map(|turn| (turn.started_at.unwrap_or(begin), turn));
        turns.filter(|(start, turn)| self.within(*start, turn.ended_at).is_some()).collect()
    }

    fn counts(&self, start: u64, turn: &Turn) -> bool {
        turn.is_prompted && start >= self.since
    }
}

impl Protocol {
    pub(super) fn agent_usage(&mut self, request: &Request) -> Answer {
        self.query(request, totals)
    }

    pub(super) fn agent_timeline(&mut self, request: &Request) -> Answer {
        self.query(request, timeline)
    }

    fn query(
        &mut self,
        request: &Request,
        describe: fn(&Query, Option<&[Use]>, Option<&History>) -> Value,
    ) -> Answer {
        let agent = self.runner(request.text("agentId"), None)?.clone();
        let (since, until) =
            (request.number("since").unwrap_or(0), request.number("until").unwrap_or(self.now.0));
        if agent.kind != "agent" || since > until {
            return Err(
                Code::InvalidParams.because("This needs an AI agent, and `since` no later than `until`.")
            );
        }
        self.read_uses(Query { request: request.id, agent, since, until, describe }, since, BTreeMap::new());
        Ok(Reply::Later)
    }

    /// A long log comes in parts.
    fn read_uses(&mut self, query: Query, from: u64, mut found: BTreeMap<u64, Use>) {
        self.ask(Ask::Uses { agent: query.agent.id, since: Time(from) }, "", move |protocol, heard| {
            let part = match heard.and_then(|json| parse::<Vec<Use>>(&json)) {
                Err(error) if error.code.is_refusal() => return protocol.answer(query.request, Err(error)),
                Err(_) => return protocol.conclude(&query, None),
                Ok(part) => part,
            };
            let next =
                part.get(READING_REQUESTS - 1).map(|last| last.time.0).filter(|next| *next <= query.until);
            let counts =
                |used: &Use| (query.since..=query.until).contains(&used.time.0) && used.tokens.total() > 0;
            for used in part.into_iter().filter(counts) {
                // A request may be logged again as it grows.
                if found.get(&used.id).is_none_or(|old| old.tokens.total() <= used.tokens.total()) {
                    found.insert(used.id, used);
                }
            }
            match next {
                Some(next) if next > from && found.len() < REQUESTS => protocol.read_uses(query, next, found),
                Some(_) => protocol.conclude(&query, None),
                None => protocol.conclude(&query, Some(found.into_values().collect())),
            }
        });
    }

    fn conclude(&mut self, query: &Query, mut uses: Option<Vec<Use>>) {
        uses.iter_mut().for_each(|uses| uses.sort_by_key(|used| used.time));
        let common = json!({
            "agentId": query.agent.id.0.to_string(),
            "harness": harness(&query.agent),
            "since": query.since,
            "until": query.until,
            "usageReadable": uses.is_some(),
            "scannedAt": self.now.0,
        });
        let own = (query.describe)(query, uses.as_deref(), self.agents.watched.get(&query.agent.id));
        self.answer(query.request, result(merged(common, own)));
    }

    pub(super) fn usage_summary(&mut self, request: &Request) -> Answer {
        let period = request.text("period").to_owned();
        let (days, span): (u64, fn(&Spans) -> &Totals) = match period.as_str() {
            "today" => (1, |spans| &spans.today),
            "7d" => (7, |spans| &spans.last_7_days),
            _ => (30, |spans| &spans.last_30_days),
        };
        self.ask_for(request.id, Ask::Usage, "", move |protocol, json| {
            let (report, Day { midnight }): (Report, Day) = (parse(&json)?, parse(&json)?);
            let rows = report.agents.iter().map(|agent| {
                let totals = agent.usage.as_ref().map(span);
                let row = json!({
                    "agentId": agent.id.0.to_string(),
                    "name": agent.name,
                    "requests": totals.map(|totals| totals.requests),
                    "totalTokens": totals.map(|totals| totals.total_tokens),
                    "costMicroUsd": totals.and_then(|totals| totals.usd).map(micros),
                });
                merged(row, counters(totals.map(|totals| totals.tokens)))
            });
            let total = span(&report.total);
            let partial = total.usd.is_none() || report.agents.iter().any(|agent| agent.unknown.is_some());
            result(json!({
                "period": period,
                "from": Time(midnight.0.saturating_sub((days - 1) * DAY_MS)),
                "to": protocol.now,
                "rows": rows.collect::<Value>(),
                "totalCostMicroUsd": (!partial || total.known_usd > 0.0).then(|| micros(total.known_usd)),
                "partial": partial,
            }))
        })
    }
}

fn totals(query: &Query, uses: Option<&[Use]>, history: Option<&History>) -> Value {
    let tokens = uses
        .map(|uses| uses.iter().fold(Tokens::default(), |sum, it| sum.with(it.tokens, u64::saturating_add)));
    let priced: Vec<_> = uses.into_iter().flatten().filter_map(|used| used.usd).collect();
    let is_partial = uses.is_some_and(|uses| priced.len() < uses.len());
    let turns = history.map(|history| query.turns(history));
    let prompts = || turns.iter().flatten().filter(|(start, turn)| query.counts(*start, turn));
    let ends = turns.iter().flatten().filter(|(_, turn)| turn.ended_as == Some(AgentStatus::Finished));
    let (first, last) =
        (prompts().next().map(|it| it.0), ends.filter_map(|it| it.1.ended_at).rfind(|at| *at <= query.until));
    let spans = turns.iter().flatten().filter_map(|(start, turn)| query.within(*start, turn.ended_at));
    let mut totals = json!({
        "status": history.map(History::status),
        "requests": uses.map(<[Use]>::len),
        "reasoningTokens": null,
        "totalTokens": tokens.map(Tokens::total),
        "costMicroUsd": uses.filter(|_| !is_partial || !priced.is_empty()).map(|_| micros(priced.iter().sum())),
        "costPartial": is_partial,
        "prompts": history.map(|_| prompts().count()),
        "workingMs": history.map(|_| spans.clone().map(|(from, to)| to - from).sum::<u64>()),
        "firstPromptAt": first,
        "lastFinishedAt": last,
        "elapsedMs": first.zip(spans.map(|(_, to)| to).max()).map(|(first, end)| end.saturating_sub(first)),
        "timingComplete": history.and_then(|history| history.0.front()).is_some_and(|(_, from)| *from <= query.since),
    });
    if let Some(last) = uses.and_then(<[Use]>::last) {
        totals["model"] = last.model.as_str().into();
    }
    merged(totals, counters(tokens))
}

fn timeline(query: &Query, uses: Option<&[Use]>, history: Option<&History>) -> Value {
    let all = uses.unwrap_or_default();
    let requests = all.iter().skip(all.len().saturating_sub(TIMELINE)).map(|used| {
        merged(
            json!({"startedAt": null, "endedAt": used.time.0, "model": used.model}),
            counters(Some(used.tokens)),
        )
    });
    let statuses = history.into_iter().flat_map(|History(history)| {
        history.iter().enumerate().filter_map(|(at, (status, from))| {
            let (from, to) = query.within(*from, history.get(at + 1).map(|(_, next)| *next))?;
            Some(json!({"status": status, "from": from, "to": to}))
        })
    });
    let turns = history.into_iter().flat_map(|history| query.turns(history)).map(|(start, turn)| {
        let ending = turn.ended_as.map_or(json!({}), |status| json!({"endedAs": status}));
        merged(json!({"start": start, "end": turn.ended_at, "counted": query.counts(start, &turn)}), ending)
    });
    json!({
        "requestTimes": if uses.is_some() { "end" } else { "none" },
        "requests": requests.collect::<Value>(),
        "truncated": all.len() > TIMELINE,
        "statuses": statuses.collect::<Value>(),
        "turns": turns.collect::<Value>(),
    })
}

fn counters(tokens: Option<Tokens>) -> Value {
    json!({
        "inputTokens": tokens.map(|it| it.input),
        "outputTokens": tokens.map(|it| it.output),
        "cacheReadTokens": tokens.map(|it| it.cache_read),
        "cacheWriteTokens": tokens.map(|it| it.cache_write.saturating_add(it.cache_write_1h)),
    })
}

fn micros(usd: f64) -> u64 {
    (usd * 1e6).round() as u64
}

fn merged(mut object: Value, mut more: Value) -> Value {
    if let Some((object, more)) = object.as_object_mut().zip(more.as_object_mut()) {
        object.append(more);
    }
    object
}
