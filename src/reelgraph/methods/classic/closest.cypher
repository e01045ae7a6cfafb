// closest: the mean rating among the users whose ratings are closest to mine.
MATCH (me:User {id: $user})-[mine:RATED]->(movie:Movie)<-[theirs:RATED]-(other:User)
WHERE other.id <> me.id AND mine.rating IS NOT NULL AND theirs.rating IS NOT NULL
WITH other, count(*) AS shared, avg(abs(mine.rating - theirs.rating)) AS distance
WHERE shared >= $min_shared
// Numbers that agree to nine decimals are equal, and then ids decide.
WITH other, distance
ORDER BY floor(0.5 - distance * 1e9) DESC, other.id
LIMIT $neighbors

MATCH (other)-[r:RATED]->(movie:Movie)
WITH movie, other, distance, r.rating AS rating
WHERE rating IS NOT NULL
WITH movie, avg(rating) AS score, collect(other.id) AS neighbors, collect(distance) AS distances

OPTIONAL MATCH (me:User {id: $user})-[mine:RATED]->(movie)
WITH movie, score, neighbors, distances, count(mine) AS my_edges
WHERE NOT coalesce(movie.hidden, false)
  AND ($include_rated OR my_edges = 0)
  AND NOT movie.id IN $excluded
  AND movie.id IN $only
RETURN movie.id AS item, movie.title AS title, score, neighbors, distances
ORDER BY floor(score * 1e9 + 0.5) DESC, item
SKIP $offset LIMIT $n
