// paths: how many paths lead from me to an item I like, on to another fan of it, and on to this
// item, with all three ratings above a threshold. A null threshold stands for my mean rating.
MATCH (me:User {id: $user})-[r:RATED]->(movie:Movie)
WITH me, avg(r.rating) AS my_mean
// The margin keeps a rating that equals the mean from passing it by rounding noise.
WITH me, coalesce($threshold, my_mean + 1e-9) AS threshold
MATCH (me)-[mine:RATED]->(movie:Movie)<-[theirs:RATED]-(other:User)
WHERE other.id <> me.id AND mine.rating > threshold AND theirs.rating > threshold
// Counting the paths to each fan first saves walking on from them once per path.
WITH threshold, other, count(*) AS paths_to_fan

MATCH (other)-[r:RATED]->(movie:Movie)
WITH threshold, movie, paths_to_fan, r.rating AS rating
WHERE rating > threshold
WITH threshold, movie, sum(paths_to_fan) AS walks, count(*) AS fans

OPTIONAL MATCH (me:User {id: $user})-[mine:RATED]->(movie)
WITH threshold, movie, walks, fans, count(mine) AS my_edges, max(mine.rating) AS my_rating
// If I like this item myself, one walk per fan came back along the edge that it went by.
WITH movie, my_edges, walks - CASE WHEN my_rating > threshold THEN fans ELSE 0 END AS score
WHERE score > 0 AND NOT coalesce(movie.hidden, false)
  AND ($include_rated OR my_edges = 0)
  AND NOT movie.id IN $excluded
  AND movie.id IN $only
RETURN movie.id AS item, movie.title AS title, score
ORDER BY score DESC, item
SKIP $offset LIMIT $n
