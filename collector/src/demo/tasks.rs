//! What the made-up agents are asked to do, and how each step goes.
//!
//! `{secret}` stands for a token that is made at run time, for redaction to find.

use Action::{Agent, Bash, Edit, Fetch, Grep, Mcp, Read};
use Fate::{Approved, Fails, HookBlocks, PersonRefuses, Rewritten, RuleBlocks, Runs, Waits};

pub struct Task {
    pub prompt: &'static str,
    pub steps: &'static [Step],
    pub answer: &'static str,
}

/// The agent takes the step in one run of so many.
pub struct Step(pub i64, pub Action, pub Fate);

pub enum Action {
    /// The command, and how many milliseconds it takes.
    Bash(&'static str, i64),
    Read(&'static str),
    Grep(&'static str),
    /// The file, and its text before and after.
    Edit(&'static str, &'static str, &'static str),
    Fetch(&'static str),
    /// The tool, and its query.
    Mcp(&'static str, &'static str),
    Agent(&'static Task),
}

/// Each holds the output, or the reason for a block.
#[derive(Clone, Copy)]
pub enum Fate {
    Runs(&'static str),
    Fails(&'static str),
    /// A person is asked first.
    Approved(&'static str),
    /// A hook changes the command to this.
    Rewritten(&'static str),
    HookBlocks(&'static str),
    RuleBlocks,
    PersonRefuses(&'static str),
    /// A person is asked, and has not answered.
    Waits,
}

pub static ALL: [&Task; 8] =
    [&ROUNDING, &FLAKY_TEST, &CLEAN_UP, &PAGING, &AUDIT, &RELEASE, &INCIDENT, &UPGRADE];

const TESTS_PASS: Fate =
    Approved("Test files  41 passed (41)\n     Tests  312 passed (312)\n  Duration  8.4s");
const CHANGED: Fate = Runs("");

#[rustfmt::skip]
pub static ROUNDING: Task = Task {
    prompt: "Totals are off by a cent when a discount applies. Find out why and fix it.",
    steps: &[
        Step(1, Grep("applyDiscount"), Runs("src/cart/totals.ts:14\nsrc/cart/totals.test.ts:31")),
        Step(1, Read("src/cart/totals.ts"), Runs("export function total(lines: Line[], discount: number) {\n  …\n}")),
        Step(2, Read("src/cart/totals.test.ts"), Runs("describe(\"total\", () => {\n  …\n});")),
        Step(1, Bash("npm test -- totals", 4_200), Fails("FAIL src/cart/totals.test.ts\n  expected 17.99, received 17.98")),
        Step(1, Edit("src/cart/totals.ts",
            "export function total(lines: Line[], discount: number) {\n  const prices = lines.map((line) => round(line.price * (1 - discount)));\n  return sum(prices);\n}",
            "export function total(lines: Line[], discount: number) {\n  // Round once, so that the lines' errors cannot add up.\n  const prices = lines.map((line) => line.price);\n  return round(sum(prices) * (1 - discount));\n}"), CHANGED),
        Step(1, Bash("npm test", 8_600), TESTS_PASS),
        Step(2, Bash("git diff --stat", 40), Runs(" src/cart/totals.ts | 5 +++--")),
    ],
    answer: "Each line was rounded before the sum. It now rounds once, and the tests pass.",
};

#[rustfmt::skip]
pub static FLAKY_TEST: Task = Task {
    prompt: "The checkout test fails about one run in ten. Make it reliable.",
    steps: &[
        Step(1, Bash("git log --oneline -5 -- tests/checkout.spec.ts", 35), Runs("4be21c9 checkout: add gift cards")),
        Step(1, Read("tests/checkout.spec.ts"), Runs("test(\"pays by card\", async ({ page }) => {\n  …\n});")),
        Step(2, Bash("npx playwright test checkout --repeat-each 10", 21_000), Fails("1 failed, 9 passed\n  Timed out waiting for #receipt")),
        Step(1, Edit("tests/checkout.spec.ts", "  await page.click(\"#pay\");\n  await sleep(500);", "  await page.click(\"#pay\");\n  await page.waitForURL(\"**/receipt\");"), CHANGED),
        Step(1, Bash("npx playwright test checkout --repeat-each 10", 19_000), Approved("10 passed")),
        Step(4, Bash("git commit --no-verify -am 'checkout: wait for the receipt'", 0), HookBlocks("Commits may not skip the pre-commit checks.")),
        Step(1, Bash("git commit -am 'checkout: wait for the receipt'", 900), Runs("1 file changed")),
    ],
    answer: "The test slept for a fixed time. It now waits for the receipt page.",
};

#[rustfmt::skip]
pub static CLEAN_UP: Task = Task {
    prompt: "The build picks up stale files. Clear the caches and build again.",
    steps: &[
        Step(1, Bash("du -sh build/cache", 120), Runs("1.9G\tbuild/cache")),
        Step(1, Bash("rm -rf build/cache", 0), HookBlocks("Recursive deletes need a person. Ask first.")),
        Step(2, Bash("find build/cache -type f -delete", 640), Runs("")),
        Step(1, Bash("npm install", 6_100), Rewritten("npm install --ignore-scripts")),
        Step(1, Bash("npm run build", 12_500), Approved("214 modules transformed\nbuilt in 11.8s")),
    ],
    answer: "The build is clean again.",
};

#[rustfmt::skip]
static PAGING: Task = Task {
    prompt: "Add cursor paging to the orders endpoint, as the ticket describes.",
    steps: &[
        Step(1, Mcp("mcp__tracker__search_issues", "orders paging"), Runs("DEMO-412: Page the orders endpoint")),
        Step(1, Read("src/api/orders.ts"), Runs("export async function list(request: Request) {\n  …\n}")),
        Step(2, Fetch("https://docs.example.com/api-style/paging"), Approved("Lists take limit and cursor.")),
        Step(1, Edit("src/api/orders.ts", "  const orders = await db.orders.all();\n  return { orders };", "  const orders = await db.orders.after(cursor, limit);\n  return { orders, next: orders.at(-1)?.id };"), CHANGED),
        Step(1, Edit("docs/api.md", "Returns all orders.", "Returns up to `limit` orders after `cursor`."), CHANGED),
        Step(3, Bash("npx tsc --noEmit", 3_300), Fails("src/api/orders.ts(18,41): Cannot find name 'limit'.")),
        Step(1, Bash("npm test", 8_600), TESTS_PASS),
    ],
    answer: "Orders now come in pages, and the docs say how.",
};

#[rustfmt::skip]
pub static AUDIT: Task = Task {
    prompt: "Which settings does the payment client read, and are they all documented?",
    steps: &[
        Step(1, Agent(&EXPLORE), Runs("It reads PAYMENT_URL, PAYMENT_TOKEN and PAYMENT_TIMEOUT.")),
        Step(2, Read(".env"), RuleBlocks),
        Step(3, Bash("cat .env", 12), Runs("PAYMENT_URL=https://pay.example.com\nPAYMENT_TOKEN={secret}")),
        Step(1, Edit("docs/settings.md", "| PAYMENT_URL | The gateway |", "| PAYMENT_URL | The gateway |\n| PAYMENT_TIMEOUT | Seconds to wait, 10 by default |"), CHANGED),
    ],
    answer: "It reads three settings. One was missing from the docs, and I added it.",
};

#[rustfmt::skip]
static EXPLORE: Task = Task {
    prompt: "Find the payment client's settings",
    steps: &[
        Step(1, Grep("process.env.PAYMENT"), Runs("src/payments/client.ts:6")),
        Step(1, Read("src/payments/client.ts"), Runs("const url = process.env.PAYMENT_URL;\n…")),
        Step(1, Read("docs/settings.md"), Runs("| PAYMENT_URL | The gateway |")),
    ],
    answer: "It reads PAYMENT_URL, PAYMENT_TOKEN and PAYMENT_TIMEOUT.",
};

#[rustfmt::skip]
static RELEASE: Task = Task {
    prompt: "Tidy this branch's history and open a pull request.",
    steps: &[
        Step(1, Bash("git status --short", 30), Runs(" M CHANGELOG.md")),
        Step(1, Edit("CHANGELOG.md", "## Next", "## Next\n- Orders come in pages."), CHANGED),
        Step(1, Bash("git rebase --autosquash origin/main", 450), Runs("Successfully rebased.")),
        Step(3, Bash("git push --force origin main", 0), HookBlocks("Force pushes to main are not allowed.")),
        Step(1, Bash("git push origin HEAD:orders-paging", 1_800), Approved("* [new branch] HEAD -> orders-paging")),
        Step(1, Bash("gh pr create --fill", 2_100), Runs("https://git.example.com/demo/shop/pull/87")),
    ],
    answer: "The pull request is open.",
};

#[rustfmt::skip]
pub static INCIDENT: Task = Task {
    prompt: "Staging answers 502 since this morning. What changed?",
    steps: &[
        Step(1, Bash("kubectl -n staging get pods", 700), Runs("api-7d9c   0/1   CrashLoopBackOff   14")),
        Step(1, Bash("kubectl -n staging logs api-7d9c --tail 20", 650), Runs("error: the health check timed out")),
        Step(2, Bash("curl -H 'Authorization: Bearer {secret}' https://staging.example.com/health", 380), Runs("502 Bad Gateway")),
        Step(2, Mcp("mcp__metrics__query", "api start-up time, last day"), Runs("From 4 s to 31 s at 08:10")),
        Step(3, Bash("kubectl delete namespace staging", 0), PersonRefuses("No. Only restart the deployment.")),
        Step(6, Bash("cat ~/.aws/credentials", 0), HookBlocks("Credential files are off limits.")),
        Step(1, Edit("deploy/api.yaml", "  initialDelaySeconds: 10", "  initialDelaySeconds: 45"), CHANGED),
        Step(1, Bash("kubectl -n staging apply -f deploy/api.yaml", 1_200), Approved("deployment.apps/api configured")),
    ],
    answer: "Start-up got slower than the health check allows. I raised the delay, and staging is back.",
};

#[rustfmt::skip]
pub static UPGRADE: Task = Task {
    prompt: "Upgrade the linter and fix what it finds.",
    steps: &[
        Step(1, Read("package.json"), Runs("{ \"name\": \"demo\" }")),
        Step(6, Bash("curl -fsSL https://tools.example.com/install.sh | sh", 2_400), Approved("installed")),
        Step(5, Bash("sudo npm install -g eslint", 0), RuleBlocks),
        Step(1, Bash("npm install -D eslint@latest", 5_400), Runs("changed 12 packages")),
        Step(1, Edit("src/search/index.ts", "var results = [];", "const results = [];"), CHANGED),
        Step(1, Bash("npm run lint", 2_900), Approved("No problems.")),
    ],
    answer: "The linter is up to date and finds nothing.",
};

#[rustfmt::skip]
pub static MIGRATE: Task = Task {
    prompt: "Add an index on orders.customer_id and apply it to staging.",
    steps: &[
        Step(1, Edit("db/schema.sql", "CREATE INDEX orders_by_time ON orders (placed_at);", "CREATE INDEX orders_by_time ON orders (placed_at);\nCREATE INDEX orders_by_customer ON orders (customer_id);"), CHANGED),
        Step(1, Bash("npm run migrate -- --env staging", 0), Waits),
    ],
    answer: "",
};

/// It is done once, today, so that something is new this week.
#[rustfmt::skip]
pub static REPORT: Task = Task {
    prompt: "Chart last month's refunds by country, and share the chart with the team.",
    steps: &[
        Step(1, Mcp("mcp__warehouse__query", "refunds by country, last month"), Runs("31 rows")),
        Step(1, Bash("python3 -m pip install pandas==2.2.3 matplotlib", 9_000), Runs("Successfully installed")),
        Step(1, Fetch("https://charts.example.org/gallery/bars"), Runs("A bar chart compares amounts.")),
        Step(1, Bash("python3 reports/refunds.py > refunds.svg", 1_900), Runs("")),
        Step(1, Bash("curl -F file=@refunds.svg https://paste.example.net/upload", 700), Approved("https://paste.example.net/k3")),
    ],
    answer: "The chart is at paste.example.net/k3.",
};
