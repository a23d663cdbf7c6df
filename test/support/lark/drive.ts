import MarkdownIt from 'markdown-it';
import { need } from './refusal.ts';

const BLOCK = { text: 2, heading: 3, bullet: 12, code: 14, image: 27, table: 31, cell: 32 };

/** A rough copy of the service's converter: enough for the shapes, limits and order of blocks. */
function convert(content, nextId) {
  const result = { blocks: [], first_level_block_ids: [], block_id_to_image_urls: [] };
  const parents = [];
  const add = (block_type, more) => {
    const block = { block_id: nextId('tmp'), block_type, children: [], ...more };
    // The real converter does not list blocks in document order either.
    result.blocks.unshift(block);
    (parents.at(-1)?.children ?? result.first_level_block_ids).push(block.block_id);
    return block;
  };
  let type = BLOCK.text;
  for (const token of new MarkdownIt().parse(content, {})) {
    if (token.type === 'heading_open') type = BLOCK.heading;
    if (token.type === 'list_item_open') type = BLOCK.bullet;
    if (token.type === 'fence') add(BLOCK.code, { words: token.content.trimEnd() });
    if (token.type === 'table_open') parents.push(add(BLOCK.table, { table: { property: { merge_info: [] } } }));
    if (/^t[hd]_open$/.test(token.type)) parents.push(add(BLOCK.cell, {}));
    if (/^(table|th|td)_close$/.test(token.type)) parents.pop();
    if (token.type !== 'inline') continue;
    const words = token.children.flatMap((child) => (child.type === 'image' ? [] : child.content)).join('');
    if (words || parents.length > 0) add(type, { words });
    for (const image of token.children.filter((child) => child.type === 'image')) {
      result.block_id_to_image_urls.push({
        block_id: add(BLOCK.image, { image: {} }).block_id,
        image_url: image.attrGet('src'),
      });
    }
    type = BLOCK.text;
  }
  return result;
}

export function documentRoutes(world) {
  const { documents, nextId } = world;
  const media = new Map();
  const documentAt = (id) => need(documents.get(id), 1770002, 'not found');
  const WRITE = 'docx:document:write_only';
  return {
    'POST docx/v1/documents': [
      'docx:document:create',
      ({ body, person }) => {
        const document_id = nextId('doxcn').replace('_', '');
        documents.set(document_id, { title: body.title, owner: person, members: {}, blocks: [], comments: [] });
        return { document: { document_id, title: body.title } };
      },
    ],
    'POST docx/v1/documents/blocks/convert': [
      'docx:document.block:convert',
      ({ body }) => convert(body.content, nextId),
    ],
    'POST docx/v1/documents/:id/blocks/:key/descendant': [
      WRITE,
      ({ id, body }) => {
        need(body.descendants.length <= 1000, 1770004, 'too many blocks');
        need(!JSON.stringify(body.descendants).includes('"merge_info"'), 1770001, 'merge_info is read-only');
        const byId = new Map<string, any>(body.descendants.map((block) => [block.block_id, block]));
        const inOrder = (ids) =>
          ids.flatMap((it) => [need(byId.get(it), 1770041, 'missing block'), ...inOrder(byId.get(it).children ?? [])]);
        const blocks = inOrder(body.children_id);
        need(blocks.length === byId.size, 1770041, 'a block has no parent');
        documentAt(id).blocks.push(...blocks.map((block) => ({ ...block, block_id: `real${block.block_id}` })));
        return {
          block_id_relations: blocks.map(({ block_id }) => ({
            temporary_block_id: block_id,
            block_id: `real${block_id}`,
          })),
        };
      },
    ],
    'POST drive/v1/medias/upload_all': [
      'docs:document.media:upload',
      ({ body }) => {
        need(
          body.parent_type === 'docx_image' && Number(body.size) === body.file.bytes.length,
          1061002,
          'params error',
        );
        const file_token = nextId('media');
        media.set(file_token, { bytes: body.file.bytes, block: body.parent_node });
        return { file_token };
      },
    ],
    'PATCH docx/v1/documents/:id/blocks/:key': [
      WRITE,
      ({ id, key, body }) => {
        const picture = media.get(body.replace_image.token);
        need(picture?.block === key, 1770013, 'relation mismatch');
        documentAt(id).blocks.find((block) => block.block_id === key).bytes = picture.bytes;
      },
    ],
    'GET docs/v1/content': [
      'docs:document.content:read',
      ({ query }) => ({
        content: documentAt(query.doc_token)
          .blocks.flatMap((block) => block.words ?? [])
          .join('\n\n'),
      }),
    ],
    'GET wiki/v2/spaces/get_node': [
      'wiki:node:read',
      ({ query }) => {
        const [obj_token, found] = need(
          [...documents].find(([, it]) => it.wiki === query.token),
          131005,
          'not found',
        );
        return { node: { obj_token, obj_type: found.tabs ? 'sheet' : 'docx' } };
      },
    ],
    'POST drive/v1/permissions/:id/members': [
      'docs:permission.member:create',
      ({ id, query, body }) => {
        need(query.type === (documentAt(id).tabs ? 'sheet' : 'docx'), 1063001, 'Invalid parameter');
        need(
          body.member_type === (body.member_id.startsWith('oc_') ? 'openchat' : 'openid'),
          1063001,
          'Invalid parameter',
        );
        documentAt(id).members[body.member_id] = body.perm;
      },
    ],
  };
}

export function commentRoutes(world) {
  const { documents, nextId } = world;
  const commentsOf = (id) => need(documents.get(id), 1069307, 'not exist').comments;
  const toReply = ({ content }, person) => {
    need(!/[<>]/.test(JSON.stringify(content)), 1069302, 'param error');
    return {
      reply_id: nextId('reply'),
      user_id: person ?? world.bot,
      create_time: Math.floor(Date.now() / 1000),
      content,
    };
  };
  const [READ, CREATE] = ['docs:document.comment:read', 'docs:document.comment:create'];
  return {
    'GET drive/v1/files/:id/comments': [READ, ({ id }) => ({ items: commentsOf(id), has_more: false })],
    'POST drive/v1/files/:id/comments/batch_query': [
      READ,
      ({ id, body }) => ({
        items: commentsOf(id).filter((comment) => body.comment_ids.includes(comment.comment_id)),
      }),
    ],
    'POST drive/v1/files/:id/comments/:key/replies': [
      CREATE,
      ({ id, key, body, person }) => {
        const comment = need(
          commentsOf(id).find((it) => it.comment_id === key),
          1069301,
          'no such comment',
        );
        need(!comment.is_whole, 1069302, 'The comment section does not allow replies');
        comment.reply_list.replies.push(toReply(body, person));
        return comment.reply_list.replies.at(-1);
      },
    ],
    'PUT drive/v1/files/:id/comments/:key/replies/:reply': [
      'docs:document.comment:update',
      ({ id, key, reply, body }) => {
        const { replies } = commentsOf(id).find((it) => it.comment_id === key).reply_list;
        need(
          replies.find((it) => it.reply_id === reply),
          1069301,
          'no such reply',
        ).content = toReply(body).content;
      },
    ],
    'POST drive/v1/files/:id/comments': [
      CREATE,
      ({ id, body, person }) => {
        const replies = body.reply_list.replies.map((reply) => toReply(reply, person));
        commentsOf(id).push({ comment_id: nextId('comment'), is_whole: true, reply_list: { replies } });
        return commentsOf(id).at(-1);
      },
    ],
  };
}
