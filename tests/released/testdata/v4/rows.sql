INSERT INTO gormid_nodes VALUES (-1, 8309884264879600924, 0, false, 'epoch=2010-11-04T01:42:54.657Z,tick=1ms,time=41,node=10,sequence=12,shard=0', 'host', 6866);
INSERT INTO gormid_nodes VALUES (-2, 9113686167158325592, 509779553599, false, 'epoch=2010-11-04T01:42:54.657Z,tick=1ms,time=41,node=10,sequence=12,shard=0', '4316e8261328ecad 2 evidence 509779553599', 60000);
INSERT INTO gormid_nodes VALUES (-3, 4346841259226178153, 0, false, 'epoch=2010-11-04T01:42:54.657Z,tick=1ms,time=41,node=10,sequence=12,shard=0', '', 1798610861814);
INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ('idle', 11, 1000, ' [gormid 0 10 1798614408 11]');
INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ('gormid:losses', 100001, 1000, '763cb93af97cb959 1 1 1798614408');
INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ('noted', 100061, 1, 'for orders [gormid 1 19 1798614408 100061]');
INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ('gormid:usage:a18b869b2e81c0c529552a3c4fa5c92e', 1, 1000, ' [gormid 1 19 1798614408 100061]');
INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ('full', 100061, 1, 'xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx');
