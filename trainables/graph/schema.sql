-- Format 1 of a graph. docs/reference/graph.md explains each table.

create table settings (name text primary key, value text not null);
create table readings (id text primary key, model text not null, relations text, threshold real, audited_after integer);
create table texts (
    id integer primary key autoincrement, hash text not null unique, reading text not null, input text, text text not null
);
create index texts_by_reading on texts (reading);
create table documents (source text primary key, text integer not null references texts, file text not null, checksum text);
create index documents_by_text on documents (text, source);
create index documents_by_file on documents (file);

create table members (
    id integer primary key,
    text integer not null references texts,
    name text not null,
    type text,
    entity text not null,
    family text not null,
    short text,
    form text not null,
    base text not null,
    own text not null,
    matched text not null
);
create index members_by_text on members (text);
create index members_by_entity on members (entity, name, type, short, text);
create index members_by_base on members (base, form);
create index members_by_own on members (own);
create index members_by_match on members (matched);
create index members_decided on members (id) where entity != matched;
create table mentions (
    member integer not null references members, start integer not null, end integer not null, words text not null, key text,
    primary key (member, start, end)
) without rowid;
create index mentions_by_key on mentions (key) where key is not null;
create table blocks (
    block text not null, role integer not null, member integer not null references members,
    primary key (block, role, member)
) without rowid;
create index blocks_by_member on blocks (member);

create table triples (
    id integer primary key,
    fact text not null,
    text integer not null references texts,
    head integer not null references members,
    relation text not null,
    tail integer not null references members,
    symmetric integer not null,
    score real not null,
    head_start integer not null, head_end integer not null, tail_start integer not null, tail_end integer not null,
    sentence text not null
);
create index triples_by_fact on triples (fact, score, text);
create index triples_by_head on triples (head);
create index triples_by_tail on triples (tail);

create table entities (
    id text primary key, name text not null, type text, is_value integer not null, documents integer not null,
    facts integer not null, decided integer not null
) without rowid;
create index entities_by_facts on entities (is_value, facts);
create index entities_decided on entities (id) where decided;
create table facts (
    id text primary key, head text not null, relation text not null, tail text not null, score real,
    witnesses integer not null, status text, decision integer, place text
) without rowid;
create index facts_by_head on facts (head, status);
create index facts_by_tail on facts (tail, status);
create index facts_by_relation on facts (relation, status);
create index facts_decided on facts (id) where status is not null;

create table changes (
    id text primary key, head text not null, relation text not null, tail text not null, score real, is_new integer not null
) without rowid;

create table known (id text primary key, name text not null, type text, family text) without rowid;
create table known_names (key text not null, id text not null, name text not null, primary key (key, id)) without rowid;
create table decisions (
    id integer primary key, time text not null, author text not null, action text not null, content text not null,
    undone text, undone_by text
);
