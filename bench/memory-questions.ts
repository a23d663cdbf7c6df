/**
 * A model-labelled set of facts and questions. It was written before recall, and recall is not tuned on it:
 * try changes on questions of your own, and use these only to measure.
 */

/** An id, the subject, the object or '', and the sentence. */
type Fact = [id: string, subject: string, object: string, text: string];
/** Who asks, what, and the fact that answers it. */
type Question = [asker: string, question: string, answer: string];

export interface QuestionSet {
  /** Each person's name, then their other names. */
  people: string[][];
  facts: Fact[];
  questions: Question[];
  /** Small talk about every person and topic, which shares words with the questions and answers none. */
  noise: { topics: string[]; sentences: ((person: string, topic: string) => string)[] };
}

export const english: QuestionSet = {
  people: [['Margaret', 'Peggy'], ['Robert', 'Bob'], ['Priya'], ['Tomasz', 'Tom'], ['Yuki'], ['Dana'], ['Helen'], ['Omar']],
  facts: [
    ['nuts', 'Margaret', 'peanuts', 'Margaret is allergic to peanuts.'],
    ['leeds', 'Margaret', 'Leeds', 'Margaret lives in Leeds.'],
    ['cello', 'Margaret', 'cello', 'Margaret plays the cello in an amateur orchestra.'],
    ['sister', 'Margaret', 'Helen', 'Helen is the sister of Margaret.'],
    ['clinic', 'Helen', 'Northgate Clinic', 'Helen works at Northgate Clinic.'],
    ['dog', 'Robert', 'Biscuit', 'Robert has a dog called Biscuit.'],
    ['thunder', 'Biscuit', '', 'Biscuit is afraid of thunder.'],
    ['volvo', 'Robert', 'Volvo', 'Robert drives a green Volvo.'],
    ['birthday', 'Robert', '', 'Robert has his birthday on 14 March.'],
    ['vegan', 'Priya', '', 'Priya is vegan.'],
    ['billing', 'Priya', 'billing service', 'Priya maintains the billing service.'],
    ['postgres', 'billing service', 'PostgreSQL', 'The billing service uses PostgreSQL as its database.'],
    ['marathon', 'Priya', 'Berlin Marathon', 'Priya is training for the Berlin Marathon.'],
    ['polish', 'Tomasz', 'Polish', 'Tomasz speaks Polish and German.'],
    ['keys', 'Tomasz', 'office', 'Tomasz keeps the spare keys to the office.'],
    ['married', 'Tomasz', 'Omar', 'Tomasz is married to Omar.'],
    ['teacher', 'Omar', '', 'Omar teaches chemistry at a secondary school.'],
    ['lisbon', 'Yuki', 'Lisbon', 'Yuki lives in Lisbon.'],
    ['coffee', 'Yuki', 'coffee', 'Yuki drinks only decaffeinated coffee.'],
    ['camera', 'Yuki', 'Leica', 'Yuki takes photographs with an old Leica.'],
    ['oncall', 'Dana', '', 'Dana is on call during the first week of each month.'],
    ['twins', 'Dana', '', 'Dana has twin daughters aged six.'],
    ['shellfish', 'Dana', 'shellfish', 'Dana is allergic to shellfish.'],
    ['deploy', 'deployment', '', 'Deployments to production are frozen on Fridays.'],
    ['standup', 'standup', '', 'The standup starts at 09:30 in the small room.'],
    ['wifi', 'office', '', 'The guest network in the office is called Lighthouse.'],
    ['retreat', 'retreat', 'Snowdonia', 'The autumn retreat will be held in Snowdonia.'],
    ['backup', 'backups', '', 'Backups are kept for ninety days.'],
  ],
  questions: [
    ['Dana', 'What is Margaret allergic to?', 'nuts'],
    ['Yuki', 'Who cannot eat shellfish?', 'shellfish'],
    ['Robert', 'Which instrument does Margaret play?', 'cello'],
    ['Priya', 'When is the standup?', 'standup'],
    ['Yuki', 'Can I deploy on a Friday?', 'deploy'],
    ['Dana', 'How long do we keep a backup?', 'backup'],
    ['Robert', 'Who maintains billing?', 'billing'],
    ['Margaret', 'Where is the retreat this autumn?', 'retreat'],
    ['Priya', 'Who has a spare key?', 'keys'],
    ['Tomasz', 'When is Dana on call?', 'oncall'],
    ['Dana', 'Where does Peggy live?', 'leeds'],
    ['Yuki', "When is Bob's birthday?", 'birthday'],
    ['Priya', 'Which languages does Tom speak?', 'polish'],
    ['Margaret', 'What does Bob drive?', 'volvo'],
    ['Yuki', 'Where do I live?', 'lisbon'],
    ['Dana', 'What am I allergic to?', 'shellfish'],
    ['Priya', 'What am I training for?', 'marathon'],
    ['Robert', 'What is my dog called?', 'dog'],
    ['Yuki', "Where does Margaret's sister work?", 'clinic'],
    ['Dana', "What is Robert's dog afraid of?", 'thunder'],
    ['Robert', 'Which database is behind the thing that Priya maintains?', 'postgres'],
    ['Yuki', 'What does the person Tomasz married teach?', 'teacher'],
    ['Robert', 'Does Priya eat meat?', 'vegan'],
    ['Margaret', 'Does Dana have children?', 'twins'],
    ['Dana', 'Which camera does Yuki own?', 'camera'],
    ['Tomasz', 'What is the wifi for visitors?', 'wifi'],
    ['Priya', 'Should I get Yuki an espresso?', 'coffee'],
    ['Yuki', 'What car has Robert got?', 'volvo'],
  ],
  noise: {
    topics: ['the office', 'live music', 'a dog show', 'the database talk', 'a birthday cake', 'train tickets', 'remote work', 'a school play'],
    sentences: [
      (person, topic) => `${person} shared a link about ${topic}.`,
      (person, topic) => `${person} asked what the others think of ${topic}.`,
      (person, topic) => `${person} made a joke about ${topic} on a Friday.`,
    ],
  },
};

export const chinese: QuestionSet = {
  people: [['王建国', '老王'], ['李晓梅', '小梅'], ['张伟'], ['陈思远', '阿远'], ['赵丽'], ['周婷'], ['李晓兰'], ['孙浩']],
  facts: [
    ['nuts', '李晓梅', '花生', '李晓梅对花生过敏。'],
    ['city', '李晓梅', '苏州', '李晓梅住在苏州。'],
    ['erhu', '李晓梅', '二胡', '李晓梅从小学拉二胡。'],
    ['sister', '李晓梅', '李晓兰', '李晓兰是李晓梅的姐姐。'],
    ['hospital', '李晓兰', '仁济医院', '李晓兰在仁济医院工作。'],
    ['cat', '王建国', '团子', '王建国养了一只叫团子的猫。'],
    ['vacuum', '团子', '', '团子最害怕吸尘器。'],
    ['car', '王建国', '比亚迪', '王建国开一辆白色的比亚迪。'],
    ['birthday', '王建国', '', '王建国的生日是八月十二日。'],
    ['vegetarian', '张伟', '', '张伟是素食主义者。'],
    ['payment', '张伟', '支付服务', '张伟负责维护支付服务。'],
    ['mysql', '支付服务', 'MySQL', '支付服务的数据库是MySQL。'],
    ['exam', '张伟', '注册会计师', '张伟正在准备注册会计师考试。'],
    ['languages', '陈思远', '日语', '陈思远会说日语和粤语。'],
    ['keys', '陈思远', '办公室', '办公室的备用钥匙由陈思远保管。'],
    ['husband', '周婷', '孙浩', '孙浩是周婷的丈夫。'],
    ['teacher', '孙浩', '', '孙浩在中学教物理。'],
    ['chengdu', '赵丽', '成都', '赵丽住在成都。'],
    ['tea', '赵丽', '普洱', '赵丽只喝普洱，不喝咖啡。'],
    ['camera', '赵丽', '富士', '赵丽用一台富士拍照。'],
    ['duty', '周婷', '', '周婷每个月第一周值班。'],
    ['twins', '周婷', '', '周婷有一对六岁的双胞胎女儿。'],
    ['mango', '周婷', '芒果', '周婷对芒果过敏。'],
    ['deploy', '部署', '', '周五禁止向生产环境部署。'],
    ['meeting', '晨会', '', '晨会九点半在小会议室开始。'],
    ['wifi', '办公室', '', '办公室的访客网络叫灯塔。'],
    ['trip', '团建', '莫干山', '秋季团建定在莫干山。'],
    ['backup', '备份', '', '备份保留九十天。'],
  ],
  questions: [
    ['周婷', '李晓梅对什么过敏？', 'nuts'],
    ['赵丽', '谁不能吃芒果？', 'mango'],
    ['王建国', '群里谁会二胡？', 'erhu'],
    ['张伟', '晨会几点开？', 'meeting'],
    ['赵丽', '周五可以部署吗？', 'deploy'],
    ['周婷', '备份会存多久？', 'backup'],
    ['王建国', '支付是谁在维护？', 'payment'],
    ['李晓梅', '今年团建去哪里？', 'trip'],
    ['张伟', '谁那里有备用钥匙？', 'keys'],
    ['陈思远', '周婷什么时候值班？', 'duty'],
    ['周婷', '小梅住哪儿？', 'city'],
    ['赵丽', '老王生日是哪天？', 'birthday'],
    ['张伟', '阿远会说哪些语言？', 'languages'],
    ['李晓梅', '老王开什么？', 'car'],
    ['赵丽', '我住在哪个城市？', 'chengdu'],
    ['周婷', '我对什么过敏来着？', 'mango'],
    ['张伟', '我在准备什么考试？', 'exam'],
    ['王建国', '我的猫叫什么名字？', 'cat'],
    ['赵丽', '李晓梅的姐姐在哪里工作？', 'hospital'],
    ['周婷', '王建国的猫害怕什么？', 'vacuum'],
    ['王建国', '张伟维护的那个东西用什么数据库？', 'mysql'],
    ['赵丽', '周婷的丈夫教什么？', 'teacher'],
    ['王建国', '张伟吃肉吗？', 'vegetarian'],
    ['李晓梅', '周婷有孩子吗？', 'twins'],
    ['周婷', '赵丽的相机是什么牌子？', 'camera'],
    ['陈思远', '客人来了连哪个无线网？', 'wifi'],
    ['张伟', '给赵丽带杯拿铁行吗？', 'tea'],
    ['赵丽', '王建国的车是哪款？', 'car'],
  ],
  noise: {
    topics: ['办公室', '住房贷款', '猫展', '数据库讲座', '生日蛋糕', '火车票', '远程工作', '学校考试'],
    sentences: [
      (person, topic) => `${person}分享了一个关于${topic}的链接。`,
      (person, topic) => `${person}问大家对${topic}有什么看法。`,
      (person, topic) => `${person}周五开了个关于${topic}的玩笑。`,
    ],
  },
};
