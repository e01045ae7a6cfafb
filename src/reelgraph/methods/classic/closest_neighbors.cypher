// The users whose ratings are closest to mine with sign 1, and farthest from them with -1.
MATCH (me:User {id: $user})-[mine:RATED]->(movie:Movie)<-[theirs:RATED]-(other:User)
WHERE other.id <> me.id AND mine.rating IS NOT NULL AND theirs.rating IS NOT NULL
WITH other, count(*) AS shared, avg(abs(mine.rating - theirs.rating)) AS distance
WHERE shared >= $min_shared
// Numbers that agree to nine decimals are equal, and then ids decide.
RETURN other.id AS user, other.name AS name, distance, shared
ORDER BY floor(0.5 - $sign * distance * 1e9) DESC, other.id
LIMIT $neighbors
