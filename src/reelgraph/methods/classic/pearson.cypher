// pearson, with sign 1: what the users whose ratings correlate most with mine rated highly.
// opposite, with sign -1: the same sum over the most negative correlations, lowest first.
MATCH (me:User {id: $user})-[r:RATED]->(movie:Movie)
WITH me, avg(r.rating) AS my_mean
MATCH (me)-[mine:RATED]->(movie:Movie)<-[theirs:RATED]-(other:User)
WHERE other.id <> me.id AND mine.rating IS NOT NULL AND theirs.rating IS NOT NULL
WITH other, collect({a: mine.rating - my_mean, theirs: theirs.rating}) AS pairs
WHERE size(pairs) >= $min_shared
// A mean is over all of the ratings of a user, not only the shared ones.
MATCH (other)-[r:RATED]->(movie:Movie)
WITH other, pairs, avg(r.rating) AS their_mean
UNWIND pairs AS pair
WITH other, pair.a AS a, pair.theirs - their_mean AS b
WITH other, count(*) AS shared, sum(a * b) AS ab, sum(a * a) AS aa, sum(b * b) AS bb
// Ratings that all sit at the mean correlate with nothing.
WHERE aa > 1e-12 AND bb > 1e-12
WITH other, shared, ab / sqrt(aa * bb) AS correlation
// Numbers that agree to nine decimals are equal, and then ids decide.
WITH other, shared, correlation, floor($sign * correlation * 1e9 + 0.5) AS strength
WHERE strength > 0
WITH other, correlation, strength
ORDER BY strength DESC, other.id
LIMIT $neighbors

MATCH (other)-[r:RATED]->(movie:Movie)
WITH movie, other, correlation, r.rating AS rating
WHERE rating IS NOT NULL
WITH movie, sum(correlation * rating) AS score,
  collect(other.id) AS neighbors, collect(correlation) AS correlations

OPTIONAL MATCH (me:User {id: $user})-[mine:RATED]->(movie)
WITH movie, score, neighbors, correlations, count(mine) AS my_edges
WHERE NOT coalesce(movie.hidden, false)
  AND ($include_rated OR my_edges = 0)
  AND NOT movie.id IN $excluded
  AND movie.id IN $only
RETURN movie.id AS item, movie.title AS title, score, neighbors, correlations
ORDER BY floor($sign * score * 1e9 + 0.5) DESC, item
SKIP $offset LIMIT $n
