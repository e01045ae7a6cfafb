// One query to a line. A local file must answer each as Neo4j does.
// The order of rows counts if there is an ORDER BY, and that of a list unless its column is named
// by collect().

// One MATCH uses a relationship once.
MATCH (:User {id: 'ann'})-[:RATED]->(m)<-[:RATED]-(u) RETURN m.id, u.id
MATCH (:User {id: 'ann'})-[a:RATED]->(m)<-[b:RATED]-(u) WHERE a.rating > 4 OR b.rating > 4 RETURN m.id, u.id
MATCH (:User {id: 'ann'})-->(m)<--(u) RETURN m.id, u.id
MATCH (a)--(b)--(c)--(d) RETURN count(*)
MATCH (a:User)-[:RATED]->(m), (b:User)-[:RATED]->(m) RETURN a.id, b.id, m.id
MATCH (a:User)-[:RATED]->(m) MATCH (b:User)-[:RATED]->(m) RETURN a.id, b.id, m.id
MATCH (a:User)-[:RATED|TAGGED]->(m)<-[:TAGGED]-(b) RETURN a.id, b.id, m.id
MATCH (a:User)-[r:RATED]->(m) WITH r, m MATCH ()-[r]->(m)<-[:RATED]-(b) RETURN r.rating, b.id
MATCH (u:User) OPTIONAL MATCH (u)-[:RATED]->(m)<-[:RATED]-(o) RETURN u.id, count(o)
MATCH (u:User) OPTIONAL MATCH (u)-[:RATED]->(m)<-[:RATED]-(o) RETURN u.id, m.id, o.id
MATCH (u:User) WHERE (u)-[:RATED]->()<-[:RATED]-() RETURN u.id
MATCH (u:User) WHERE NOT (u)-[:RATED]->()<-[:RATED]-() RETURN u.id
MATCH (u:User) WHERE EXISTS((u)-[:TAGGED]->()) RETURN u.id
MATCH (u:User) WHERE NOT EXISTS( (u)-[:TAGGED]->() ) AND u.id <> 'bob' RETURN u.id
MATCH (u:User) WHERE (u)-[:TAGGED]->() OR u.id = 'bob' RETURN u.id
MATCH (u:User) WHERE ((u)-[:TAGGED]->() OR u.id = 'bob') AND u.id <> 'ann' RETURN u.id
MATCH (u:User) WHERE NOT ((u)-[:TAGGED]->() OR u.id = 'bob') RETURN u.id
MATCH (u:User) WHERE EXISTS { MATCH (u)-[:RATED]->()<-[r:RATED]-() WHERE r.rating > 4 } RETURN u.id
MATCH (u:User) WHERE EXISTS { (u)-[r:RATED]->() WHERE r.rating > 4 } RETURN u.id
MATCH (u:User) RETURN u.id, EXISTS { (u)-[:TAGGED]->() } AS tags
MATCH (u:User) RETURN u.id, COUNT { (u)-[:RATED]->()<-[:RATED]-() } AS n
MATCH (u:User) RETURN u.id, COUNT { MATCH (u)-[r:RATED]->() WHERE r.rating > 3 } AS n
MATCH (:User {id: 'ann'})-[:RATED*2]-(u) RETURN u.id
MATCH (:User {id: 'ann'})-[:RATED*..30]-(x) RETURN count(*)
MATCH (:User {id: 'ann'})-[*0..2]-(x) RETURN count(*)
MATCH (:User {id: 'ann'})-[*..3]->(x) RETURN count(*)
MATCH (:User {id: 'ann'})-[:RATED]->(m)-[:RATED*1..2]-(x) RETURN m.id, x.id
MATCH (:User {id: 'ann'})-[:RATED*1..2]-(m)-[:RATED*1..2]-(x) RETURN m.id, x.id
MATCH (:User {id: 'ann'})-[r:RATED*1..2]-(x) RETURN x.id, size(r), r
MATCH p = (:Movie {id: '1'})-[:ACTED_IN |DIRECTED*..2]-() RETURN p
MATCH p = (:User {id: 'ann'})-[:RATED]->()<-[:RATED]-() RETURN p, length(p), nodes(p), relationships(p)
MATCH p = (:User {id: 'ann'})-[:RATED*1..2]-() RETURN [n IN nodes(p) | n.id] AS ids
MATCH p = shortestPath((:User {id: 'ann'})-[*..9]-(:Genre {name: 'Drama'})) RETURN length(p)
MATCH p = allShortestPaths((:User {id: 'ann'})-[:RATED*..6]-(:User {id: 'cy'})) RETURN p
MATCH (u:User)-[:RATED]->(m)<-[:RATED]-(:User {id: 'bob'}) RETURN *
MATCH (u:User)-[:RATED]->(m)<-[:RATED]-(:User {id: 'bob'}) WITH DISTINCT * RETURN count(*)
MATCH (m:Movie)<-[:RATED]-()-[:RATED]->()<-[:RATED]-() WITH DISTINCT * RETURN count(*)
MATCH (u:User)-[:RATED]->(m)<-[:TAGGED]-(u) RETURN u.id, m.id

// Patterns and labels.
MATCH (n)--() RETURN DISTINCT n
MATCH ()-[r]->() RETURN r, type(r)
MATCH (n)--() RETURN labels(n), count(*)
MATCH (n)--() RETURN labels(n)[0] AS label, n.name
MATCH (n:User|Genre) RETURN n.name
MATCH (n) WHERE n:Genre RETURN n.name
MATCH (n) WHERE NOT n:Movie AND 'User' IN labels(n) RETURN n.id
MATCH (n:User) MATCH (n:Movie) RETURN n.id
MATCH (m:Movie {id: '1'})--(n) WITH n MATCH (n:Person) RETURN n.id
MATCH (m:Movie WHERE m.year > 2000)<-[r:RATED WHERE r.rating > 3]-(u) RETURN m.id, u.id
MATCH (m:Movie)-[:RATED]->(u:User) RETURN count(*)
MATCH (m:Movie {year: null}) RETURN m.id
MATCH (m:Movie) WHERE m.year > 2008.5 RETURN m.id
MATCH (m:Movie) WHERE 1990 < m.year <= 2009 RETURN m.id
MATCH (m:Movie) WHERE NOT m.hidden RETURN m.id
MATCH (m:Movie) WHERE NOT m.year IN [2009, null] RETURN m.id
MATCH (m:Movie) WHERE NOT m.year IN [2009] RETURN m.id
MATCH (m:Movie) WHERE NOT m.year IN [] RETURN m.id
MATCH (a:User), (b:User) WHERE a <> b RETURN count(*)
MATCH (a:User)-[:RATED]->(m) WITH a, collect(m) AS seen MATCH (x:Movie) WHERE NOT x IN seen RETURN a.id, x.id
MATCH (a:User)-[:RATED]->(m) WITH a, collect(m) AS seen UNWIND seen AS x RETURN a.id, x.title
MATCH (a:User)-[:RATED]->(m) WITH a, collect(m) AS seen UNWIND seen AS x MATCH (x)-[:IS_GENRE]->(g) RETURN a.id, g.name
OPTIONAL MATCH (u:User {id: 'nobody'}) RETURN u, u.id, u IS NULL, labels(u)
MATCH (u:User) OPTIONAL MATCH (u)-[t:TAGGED]->(m) RETURN u.id, t, m, type(t)
MATCH (u:User) OPTIONAL MATCH (u)-[t:TAGGED]->(m) RETURN u.id, collect(m), collect(t.tag), count(m)
MATCH (u:User) OPTIONAL MATCH (u)-[:TAGGED]->(m) OPTIONAL MATCH (m)-[:IS_GENRE]->(g) RETURN u.id, g.name
MATCH (u:User) OPTIONAL MATCH (u)-[:TAGGED]->(m) MATCH (m)-[:IS_GENRE]->(g) RETURN u.id, g.name
MATCH (u:User) OPTIONAL MATCH (u)-[r:RATED]->(m) WHERE r.rating > 4 AND u.id = 'ann' RETURN u.id, m.id
MATCH (m:Movie), (M:Movie) RETURN m.id, M.id

// Order, pages and unions.
MATCH (m:Movie) RETURN m.id, m.year ORDER BY m.year, m.id
MATCH (m:Movie) RETURN m.id, m.year ORDER BY m.year DESC, m.id
MATCH (m:Movie) RETURN m.id ORDER BY m.year DESC, m.id LIMIT 2
MATCH (m:Movie) RETURN m.id ORDER BY m.year, m.id SKIP 1 LIMIT 2
MATCH (m:Movie) RETURN m.title ORDER BY m.title
MATCH (m:Movie) RETURN m.title AS t ORDER BY toLower(t) DESC SKIP 1
MATCH (m:Movie) WITH m ORDER BY m.id DESC RETURN collect(m.id) AS ordered
MATCH (m:Movie) WITH m ORDER BY m.id DESC RETURN m.id
MATCH (m:Movie) WITH m ORDER BY m.id DESC LIMIT 2 RETURN collect(m.id) AS ordered
MATCH (m:Movie) WITH m ORDER BY m.id DESC SKIP 1 RETURN m.id
MATCH (m:Movie) WITH m ORDER BY m.id LIMIT 3 WHERE m.year > 2000 RETURN m.id
MATCH (m:Movie) WITH m.id AS id WHERE m.year > 2000 RETURN id
MATCH (u:User)-[r:RATED]->(m) WITH u, m, r ORDER BY r.rating DESC, m.id RETURN u.id, collect(m.id)[0..2] AS ordered ORDER BY u.id
MATCH (u:User)-[r:RATED]->(m) WITH m, count(*) AS n ORDER BY n DESC, m.id LIMIT 2 MATCH (m)-[:IS_GENRE]->(g) RETURN g.name, sum(n) ORDER BY g.name
MATCH (u:User)-[r:RATED]->(m) RETURN m.id, count(*) ORDER BY count(*) DESC, m.id
MATCH (u:User)-[r:RATED]->(m) RETURN m, avg(r.rating) AS mean ORDER BY mean DESC, m.id
MATCH (u:User)-[r:RATED]->(m) RETURN DISTINCT m.year ORDER BY m.year
MATCH (u:User)-[r:RATED]->(m) RETURN DISTINCT m AS film, count(*) AS n ORDER BY n DESC, film.id
MATCH (a:User), (b:Movie) RETURN 1 LIMIT 3
MATCH (m:Movie) RETURN m.id LIMIT 0
MATCH (u:User) RETURN u.name AS x UNION MATCH (p:Person) RETURN p.name AS x
MATCH (u:User) RETURN u.name AS x UNION ALL MATCH (u:User) RETURN u.name AS x
RETURN 1 AS a UNION RETURN 1 AS a UNION RETURN 2 AS a

// Aggregates.
MATCH (u:User {id: 'nobody'})-[r:RATED]->() RETURN count(*), count(r), sum(r.timestamp), avg(r.rating), min(r.rating), collect(r.rating)
MATCH (u:User)-[r:RATED]->() RETURN u.id, sum(r.timestamp), avg(r.timestamp), max(r.rating), size(collect(r.rating))
MATCH (u:User)-[r:RATED]->() RETURN u.id, sum(r.rating) / count(*), sum(r.timestamp) / count(*)
MATCH (u:User)-[r:RATED]->(m) RETURN count(DISTINCT m), count(DISTINCT r.rating), count(*), sum(DISTINCT r.rating)
MATCH (u:User)-[r:RATED]->(m) RETURN u.id, count(DISTINCT m.year), count(*), avg(r.rating)
MATCH (u:User)-[r:RATED]->(m) RETURN u.id, count(*), collect(DISTINCT m.year), collect(m.id)
MATCH (u:User)-[r:RATED]->(m) RETURN m.year, count(*), min(m.title), max(u.name)
MATCH (u:User)-[r:RATED]->(m) RETURN r.rating > 3 AS liked, count(*)
MATCH (u:User)-[r:RATED]->(m) RETURN u.id, sum(CASE WHEN r.rating > 3 THEN 1 ELSE 0 END) * 1.0 / count(*) AS share
MATCH (u:User)-[r:RATED]->(m) WITH u, count(*) AS n WHERE n > 1 RETURN u.id, n
MATCH (u:User)-[r:RATED]->(m) RETURN u.id, collect({film: m.id, rating: r.rating})
MATCH (u:User)-[r:RATED]->(m) RETURN round(avg(r.rating), 2), round(100 * avg(r.rating)) / 100
MATCH (u:User)-[r:RATED]->(m) WITH r.rating AS x RETURN sqrt((sum(x * x) - sum(x) ^ 2 / count(x)) / (count(x) - 1))
MATCH (u:User {id: 'nobody'}) RETURN u.id, count(*)
MATCH (u:User {id: 'nobody'}) RETURN 'x' AS x, count(*)
MATCH (u:User) WITH count(*) AS n MATCH (m:Movie) RETURN n, count(m)
MATCH (m:Movie) RETURN m.year / 10 * 10 AS decade, count(*)

// Numbers.
RETURN 7 / 2, -7 / 2, 7.0 / 2, 7 % 3, -7 % 3, 7.5 % 2, 2 ^ 3, -2 ^ 2, 2 * (3 + 4), 10 - (3 - 2), 1e3, 0x1F, .5
RETURN 2 ^ 3 ^ 2
RETURN 2 ^ (3 ^ 2), (2 ^ 3) ^ 2
WITH 5 AS a, 2 AS b RETURN (a) - (b), (a - b) * 2, (a) + 1, (a) - 1, NOT (a - b > 1)
RETURN round(2.5), round(-2.5), round(2.4), round(2), round(2.345, 2), round(-1.25, 1), round(1.005, 2)
RETURN floor(2.7), ceil(2.1), floor(2), ceil(2), abs(-2), abs(-2.5), sign(-2.5), sign(3), sqrt(4)
RETURN log(10), log10(100), exp(1), pi(), sin(1), cos(1), tan(1), atan(1)
RETURN toInteger(2.7), toInteger(-2.7), toInteger('12'), toInteger('2.7'), toInteger('x'), toInteger(null), toInteger(9007199254740993)
RETURN toFloat(2), toFloat('2.5'), toFloat('x'), toFloat('+007.50'), toFloat('-0.5'), toInteger('007'), toInteger('0')
RETURN toString(2), toString('a'), toString(null)
MATCH (m:Movie) RETURN toInteger(m.id), toString(m.year), toFloat(m.year) / 2
RETURN 1 = 1.0, 1 < 1.5, null = null, null <> 1, null + 1, NOT null, true XOR false, null OR true, null AND false
RETURN 1 < 2 < 3, (1 < 2) = true, 3 > 2 > 2, (1 < 2 OR false)
RETURN coalesce(null, 2), coalesce(null, null), CASE WHEN false THEN 1 END, CASE 2 WHEN 1 THEN 'a' WHEN 2 THEN 'b' ELSE 'c' END
MATCH (m:Movie) RETURN m.id, CASE m.year WHEN null THEN 'none' WHEN 2009 THEN 'new' ELSE 'old' END
MATCH (m:Movie) RETURN m.id, CASE WHEN m.year > 2000 THEN 1 ELSE 0.5 END
MATCH (m:Movie) RETURN m.id, coalesce(m.year, 0.5)

// Text.
RETURN toUpper('émile'), toLower('ÉMILE'), trim('  a '), ltrim(' a '), rtrim(' a '), reverse('abc'), size('Amélie')
RETURN substring('hello', 1), substring('hello', 1, 3), substring('hello', 0, 0), substring('hello', 9), left('hello', 2), right('hello', 2), right('a', 5)
RETURN replace('a.b.c', '.', '-'), split('a,b', ','), split('a,,b,', ','), split('', ',')
RETURN 'a' + 'b' + 1 + '', '' + 'b', 1 + 'a', null + 'a', 'a' + null, 'it\'s', "a\"b", 'a\\b', 'a\tb\n', '\u00e9', '\\u00e9', '\ud83d\ude00'
MATCH (m:Movie) RETURN m.title + ' (' + m.year + ')'
MATCH (m:Movie) RETURN m.title + ' (' + toString(m.year) + ')'
MATCH (m:Movie) RETURN m.title STARTS WITH 'U', m.title ENDS WITH 'e', m.title CONTAINS 'é', m.title CONTAINS '', m.title STARTS WITH ''
MATCH (m:Movie) RETURN m.title =~ '(?i)u.*', m.title =~ 'p', m.title =~ '\\w+', m.title =~ '.*\\..*'
MATCH (m:Movie) RETURN m.title < 'a', size(m.title), substring(m.title, 2, 2), left(m.title, 3), toUpper(m.title)

// Lists and maps.
WITH [10, 20, 30] AS l RETURN l[0], l[1], l[-1], l[3], l[-4], l[null]
WITH [10, 20, 30] AS l RETURN l[0..2], l[1..], l[..1], l[..-1], l[-2..], l[2..1], l[0..0], l[1..9], l[-9..2], l[5..]
WITH [10, 20, 30] AS l RETURN head(l), last(l), tail(l), size(l), l + [40]
WITH [10, 20, 30] AS l RETURN reverse(l)
WITH [10, 20, 30] AS l RETURN l + 40, 0 + l
UNWIND [0, 1, -1, 5] AS i RETURN i, [10, 20, 30][i], [10, 20, 30][..i]
RETURN head([]), size([]), range(1, 3), range(0, 10, 5), range(3, 1), range(3, 1, -1)
RETURN 1 IN [1, null], 2 IN [1, null], null IN [1], null IN [], 1.0 IN [1], 1 IN [1.5]
RETURN [1, 2.5], [1, null], [[1], [2, 3]], {a: 1, b: {c: 'x'}}, {a: 1}.a
RETURN any(x IN [1, 2] WHERE x > 1), all(x IN [1, 2] WHERE x > 1), none(x IN [1, 2] WHERE x > 2)
RETURN any(x IN [1, null] WHERE x > 1), all(x IN [2, null] WHERE x > 1), none(x IN [1, null] WHERE x > 2)
MATCH (m:Movie)-[:IS_GENRE]->(g) WITH m, collect(g.name) AS gs WHERE all(x IN ['Comedy', 'Drama'] WHERE x IN gs) RETURN m.id
UNWIND [1, null, 2] AS x RETURN x
UNWIND [] AS x RETURN x
MATCH (u:User)-[:RATED]->(m) WITH m ORDER BY m.id WITH collect(m) AS l RETURN head(l).id, last(l), l[99] IS NULL, l[0] IS NULL, labels(l[0]), l[0] = l[1]
MATCH (u:User) WITH u.id AS id, u.id AS again, u ORDER BY u.id DESC WITH id, again, u.id AS third ORDER BY u.id RETURN id, again, third
MATCH (u:User) WITH u, u AS v MATCH (v)-[:TAGGED]->(m) RETURN u.id, v.id, m.id, u
MATCH (m:Movie) WITH m ORDER BY m.id DESC MATCH (m)<-[:RATED]-(:User {id: 'ann'}) RETURN m.id LIMIT 2
MATCH (m:Movie) RETURN m.id, m.year IN [2009, 1962.0], m.year IN [null], m.title IN [], m.year IN [m.year, null]
RETURN size('e\u0301'), split('a--b', '--'), split('a.b', '.'), split(null, ','), toUpper('ß'), {order: 1}, [[]], [[], [1]]
UNWIND null AS x RETURN x
UNWIND ['1', '2'] AS id MATCH (m:Movie {id: id}) RETURN m.title
UNWIND [{id: '1', n: 2}, {id: '2', n: 3}] AS row MATCH (m:Movie {id: row.id}) RETURN m.title, row.n
UNWIND [{a: 1, b: 2}, {b: 3, a: 4}] AS row RETURN row.a
UNWIND [1, 1, 2] AS x MATCH (m:Movie {id: '1'})<-[:RATED]-(u) RETURN x, count(*)
WITH 1 AS x WITH x + 1 AS x RETURN x

// Names of columns and variables.
MATCH (m:Movie) RETURN COUNT( * ), max(m.year)+1, Min(m.year) /* oldest */
MATCH (m:Movie) RETURN m.id AS `the id`, m.year AS order, m.title AS Table, `m`.`title`, (m.year)
MATCH (m:Movie) WITH count(*) AS count RETURN count
MATCH (m:Movie) RETURN m.year AS year, count(*) AS Count ORDER BY Count DESC, year
MATCH (group:Genre) RETURN group.name, 1 AS a, 2 AS A
MATCH (m:Movie) RETURN m.id, m.id AS again, 1 AS one, 1 AS other
RETURN date('2020-01-02'), date('2020-01-02') < date('2021-01-01')

// Nulls that come from outside an OPTIONAL MATCH or a subquery.
MATCH (u:User) WITH *, coalesce(u.name, '') AS name OPTIONAL MATCH (u:User)-[r:RATED]->(m) WHERE r.rating > 4 OR name = 'Bob' RETURN u.id, m.id
MATCH (u:User) WITH u, u.name AS name MATCH (u)-[r:RATED]->(m) WHERE name IS NULL RETURN u.id, m.id
MATCH (u:User) WITH u, u.name AS name OPTIONAL MATCH (u)-[r:RATED]->(m) WHERE r.rating > 2 RETURN u.id, m.id, name
MATCH (u:User) OPTIONAL MATCH (u)-[:TAGGED]->(m) RETURN u.id, COUNT { (m)<-[:RATED]-() }, EXISTS { (m)<-[:RATED]-() }
MATCH (u:User) OPTIONAL MATCH (u)-[:TAGGED]->(m) WITH u, m WHERE NOT (u)-[:RATED]->(m) RETURN u.id
MATCH (u:User) OPTIONAL MATCH (u)-[:TAGGED]->(m) MATCH (m) RETURN u.id
MATCH (a:Movie) RETURN a.id, COUNT { MATCH (b:Movie) WHERE b.year = a.year }, COUNT { MATCH (b:Movie) WHERE b.year < a.year }
MATCH (a:Movie) OPTIONAL MATCH (b:Movie) WHERE b.year > a.year RETURN a.id, b.id
MATCH (a:Movie) OPTIONAL MATCH (g:Genre {name: 'x'}) RETURN a.id, g.name
