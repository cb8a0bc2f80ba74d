"""The temporal programs, translated by hand to SQL over tables (a, b, valid_from, valid_to).

Each query returns the tuples and the coalesced intervals in the goal's answer.
"""

from workloads import DAY, HOUR


def coalesced(name: str, source: str) -> str:
    """CTEs that merge the touching intervals of source(k, f, t) into name(k, f, t)."""
    return f"""
    {name}_edge AS (
      SELECT k, f, t, CASE WHEN f <= max(t) OVER (PARTITION BY k ORDER BY f, t
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) THEN 0 ELSE 1 END AS opens FROM {source}),
    {name}_run AS (SELECT k, f, t, sum(opens) OVER (PARTITION BY k ORDER BY f, t) AS run FROM {name}_edge),
    {name} AS MATERIALIZED (SELECT k, min(f) AS f, max(t) AS t FROM {name}_run GROUP BY k, run)"""


# Two of the conditions on valid_from only bound the index scan; they rely on contacts lasting an hour.
CONTAGION = f"""
WITH RECURSIVE exposure(k, f, t) AS (
  SELECT a, valid_from, valid_to FROM tested_positive
  UNION
  SELECT c.b, greatest(c.valid_from, e.f + {2 * DAY}), least(c.valid_to, e.t + {21 * DAY})
  FROM exposure e JOIN contact c ON c.a = e.k AND c.valid_to > e.f + {2 * DAY}
    AND c.valid_from > e.f + {2 * DAY - HOUR} AND c.valid_from < e.t + {21 * DAY}),
{coalesced("exposed", "exposure")}
SELECT count(DISTINCT k), count(*) FROM exposed"""

# UNION ALL and counting by +1 and -1 rely on a person having one boss at a time, and on no loops.
ORG_HISTORY = f"""
WITH RECURSIVE reports(p, b, f, t) AS (
  SELECT a, b, valid_from, valid_to FROM manager
  UNION ALL
  SELECT r.p, m.b, greatest(r.f, m.valid_from), least(r.t, m.valid_to)
  FROM reports r JOIN manager m ON m.a = r.b AND m.valid_from < r.t AND r.f < m.valid_to),
leave_row(k, f, t) AS (SELECT a, valid_from, valid_to FROM on_leave),
{coalesced("leave", "leave_row")},
span(b, f, t, heads, directs) AS MATERIALIZED (
  SELECT b, f, t, 1, 0 FROM reports
  UNION ALL
  SELECT r.b, greatest(r.f, l.f), least(r.t, l.t), -1, 0
  FROM reports r JOIN leave l ON l.k = r.p AND l.f < r.t AND r.f < l.t
  UNION ALL
  SELECT b, valid_from, valid_to, 0, 1 FROM manager),
change AS (
  SELECT b, instant, sum(heads) AS heads, sum(directs) AS directs FROM (
    SELECT b, f AS instant, heads, directs FROM span UNION ALL SELECT b, t, -heads, -directs FROM span)
  GROUP BY b, instant),
level AS (
  SELECT b, instant, CASE WHEN sum(directs) OVER w > 0 THEN sum(heads) OVER w ELSE -1 END AS n
  FROM change WINDOW w AS (PARTITION BY b ORDER BY instant)),
step AS (SELECT b, n, lag(n, 1, -1) OVER (PARTITION BY b ORDER BY instant) AS previous FROM level),
headcount AS (SELECT count(*) AS intervals FROM step WHERE n >= 0 AND n <> previous GROUP BY b, n)
SELECT count(*), sum(intervals) FROM headcount"""

SENSORS = f"""
WITH warm_row(k, f, t) AS (SELECT a, valid_from, valid_to FROM reading WHERE CAST(b AS INTEGER) > 24),
hot_row(k, f, t) AS (SELECT a, valid_from, valid_to + {12 * HOUR} FROM reading WHERE CAST(b AS INTEGER) > 32),
{coalesced("warm", "warm_row")},
{coalesced("was_hot", "hot_row")},
alert_row(k, f, t) AS (
  SELECT l.b, greatest(w.f + {12 * HOUR}, h.f) - {12 * HOUR}, least(w.t, h.t)
  FROM warm w JOIN was_hot h ON h.k = w.k AND greatest(w.f + {12 * HOUR}, h.f) < least(w.t, h.t)
  JOIN located l ON l.a = w.k),
{coalesced("alert", "alert_row")}
SELECT count(DISTINCT k), count(*) FROM alert"""

# A flight waits at one airport, once, so the rows of `waiting` need no merging.
DELAYS = f"""
WITH weather_row(k, f, t) AS (
  SELECT a, valid_from, valid_to + {3 * HOUR} FROM (
    FROM visibility WHERE b < 3 UNION ALL FROM wind WHERE b > 25 UNION ALL FROM rain WHERE b > 0.05)),
{coalesced("weather", "weather_row")},
change AS (
  SELECT b AS k, instant, sum(step) AS step FROM (
    SELECT b, valid_from AS instant, 1 AS step FROM waiting UNION ALL SELECT b, valid_to, -1 FROM waiting)
  GROUP BY b, instant),
congested_row(k, f, t) AS (
  SELECT k, instant, lead(instant) OVER w FROM change
  WINDOW w AS (PARTITION BY k ORDER BY instant) QUALIFY sum(step) OVER w >= 10),
{coalesced("congested", "congested_row")},
stuck(k, f, t) AS (
  SELECT c.k, greatest(c.f + {HOUR}, w.f), least(c.t, w.t)
  FROM congested c JOIN weather w ON w.k = c.k AND greatest(c.f + {HOUR}, w.f) < least(c.t, w.t))
SELECT count(DISTINCT (a, b)), count(*) FROM waiting JOIN stuck ON k = b AND f < valid_to AND valid_from < t"""

QUERIES = {"contagion": CONTAGION, "org-history": ORG_HISTORY, "sensors": SENSORS, "delays": DELAYS}
