CREATE TABLE users (
  id bigint NOT NULL PRIMARY KEY,
  name varchar(100) NOT NULL
);

CREATE TABLE orders (
  id bigint NOT NULL PRIMARY KEY,
  user_id bigint NOT NULL,
  number bigint NOT NULL,
  item varchar(100) NOT NULL,
  KEY (user_id)
);
